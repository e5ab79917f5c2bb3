/* How much of the machine this process may use. */
#ifndef MAYFLY_OS_LIMITS_H
#define MAYFLY_OS_LIMITS_H

#include <sched.h>
#include <stdbool.h>
#include <stddef.h>

struct os_cores {
    cpu_set_t sets[8];
};

/* The cores that the process may use. Returns false if the kernel will not say. */
bool os_read_cores(struct os_cores *cores);

struct os_limits {
    size_t memory;        /* the machine's, or the cgroup's if that is less */
    size_t address_space; /* SIZE_MAX if there is no limit */
    unsigned cores;       /* the affinity mask's, or the cgroup's quota if that is less */
};

/* `root` goes in front of /proc and /sys: "" for the real ones. One thread at a time may call it:
 * its buffers are static, since the first caller may have the smallest of stacks. */
struct os_limits os_read_limits(const char *root);

/* The resident bytes that no file backs, or 0 if they cannot be told. It opens a descriptor. */
size_t os_anonymous_memory(void);

#endif
