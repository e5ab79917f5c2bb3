/* Asks the kernel about single descriptors, since listing them all would take one. */
#include "os/descriptors.h"

#include "os/cpu.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/resource.h>
#include <sys/syscall.h>

enum { SAMPLES = 32 };

size_t os_descriptor_limit(void)
{
    struct rlimit limit = {RLIM_INFINITY, RLIM_INFINITY};
    os_syscall(SYS_prlimit64, 0, RLIMIT_NOFILE, 0, (long)&limit, 0, 0);
    return MIN(limit.rlim_cur, INT_MAX);
}

bool os_descriptor_is_open(size_t number)
{
    return os_syscall(SYS_fcntl, (long)number, F_GETFD, 0, 0, 0, 0) >= 0;
}

size_t os_estimate_descriptors(size_t limit)
{
    size_t open = 0;
    for (size_t i = 0; i < SAMPLES; i++)
        open += os_descriptor_is_open(limit * i / SAMPLES);
    return limit * open / SAMPLES;
}
