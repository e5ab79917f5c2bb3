/* Makes the copy with a bare clone, so the C library's list of threads stays as it was. */
#include "os/copy.h"

#include "os/linux/signals.h"
#include "os/linux/tasks.h"
#include "os/system.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

/* The copy must not outlive the program, keep its connections open, or cost it its life when memory
 * runs out. */
static void stand_aside(int descriptor)
{
    os_syscall(SYS_prctl, PR_SET_PDEATHSIG, SIGKILL, 0, 0, 0, 0);
    os_syscall(SYS_prctl, PR_SET_NAME, (long)"mayfly copy", 0, 0, 0, 0);
    if (descriptor)
        os_syscall(SYS_close_range, 0, descriptor - 1, 0, 0, 0, 0);
    os_syscall(SYS_close_range, descriptor + 1, INT_MAX, 0, 0, 0, 0);
    long score =
        os_syscall(SYS_openat, AT_FDCWD, (long)"/proc/self/oom_score_adj", O_WRONLY, 0, 0, 0);
    os_syscall(SYS_write, score, (long)"1000", sizeof "1000" - 1, 0, 0, 0);
}

int os_copy_start(int (*run)(void *), void *context, int descriptor)
{
    /* None of the program's signal handlers may run in the copy. */
    uint64_t mask = change_mask(SIG_SETMASK, UINT64_MAX);
    long id = os_syscall(SYS_clone, 0, 0, 0, 0, 0, 0);
    if (!id) {
        stand_aside(descriptor);
        tasks_freeze();
        os_syscall(SYS_exit_group, run(context), 0, 0, 0, 0, 0);
    }
    change_mask(SIG_SETMASK, mask);
    return (int)MAX(id, 0);
}

int os_copy_wait(int id)
{
    int status = 0;
    long result;
    do
        result = os_syscall(SYS_wait4, id, (long)&status, __WALL, 0, 0, 0);
    while (result == -EINTR);
    return result < 0 ? (int)-result : WIFEXITED(status) ? WEXITSTATUS(status) : EINTR;
}
