/* Stands in for unshare and setns, which the kernel refuses to a process with several threads. A
 * program that has made none must not be refused because of the collector's. */
#include "collector/coordinator.h"
#include "os/cpu.h"
#include "os/system.h"

#include <mayfly.h>

#include <errno.h>
#include <sys/syscall.h>

/* The kernel counts a thread until some time after its last instruction, so only trying tells. */
static int call_alone(long number, int first, int second)
{
    long result = os_syscall(number, first, second, 0, 0, 0, 0);
    if ((result == -EINVAL || result == -EUSERS) && coordinator_dismiss()) {
        for (uint64_t end = os_now() + TIME_TO_LEAVE;
             (result == -EINVAL || result == -EUSERS) && os_now() < end;) {
            os_sleep(MILLISECOND);
            result = os_syscall(number, first, second, 0, 0, 0, 0);
        }
    }
    if (result >= 0)
        return 0;
    errno = (int)-result;
    return -1;
}

MF_API __attribute__((weak)) int interposed_unshare(int flags) __asm__("unshare");
int interposed_unshare(int flags)
{
    return call_alone(SYS_unshare, flags, 0);
}

MF_API __attribute__((weak)) int interposed_setns(int descriptor, int kind) __asm__("setns");
int interposed_setns(int descriptor, int kind)
{
    return call_alone(SYS_setns, descriptor, kind);
}
