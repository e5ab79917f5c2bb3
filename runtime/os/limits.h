/* How much of the machine this process may use. */
#ifndef MAYFLY_OS_LIMITS_H
#define MAYFLY_OS_LIMITS_H

#include <stddef.h>

struct os_limits {
    size_t memory;        /* the machine's, or the cgroup's if that is less */
    size_t address_space; /* SIZE_MAX if there is no limit */
    unsigned cores;       /* the affinity mask's, or the cgroup's quota if that is less */
};

/* `root` goes in front of /proc and /sys: "" for the real ones. */
struct os_limits os_read_limits(const char *root);

#endif
