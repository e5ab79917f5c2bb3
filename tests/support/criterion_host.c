/* Lets Criterion work under sanitizers and under an emulator. It is linked into every suite. */
#include <mayfly.h>

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#if defined(MF_SANITIZED_) || defined(EMULATOR)
/* Criterion's sandbox makes an address from this, and most are not ones that may be mapped here. */
int rand_r(unsigned *seed)
{
    return (int)(0x350000 + ++*seed % 0x1000);
}
#endif

#ifdef EMULATOR
/* Criterion starts each test by executing the suite again, and the kernel may not know how. */
int execve(const char *path, char *const arguments[], char *const environment[])
{
    char program[PATH_MAX];
    if (!realpath(path, program))
        return -1;
    char *command[256] = {"sh", "-c", "exec " EMULATOR " -0 \"$0\" \"$@\"", arguments[0], program};
    for (size_t i = 1; arguments[i] && i + 5 < sizeof command / sizeof *command; i++)
        command[i + 4] = arguments[i];
    return (int)syscall(SYS_execve, "/bin/sh", command, environment);
}
#endif
