/* What Mayfly reads of a ucontext_t, and how it probes a stack that it knows nothing about. */
#ifndef MAYFLY_OS_CONTEXT_H
#define MAYFLY_OS_CONTEXT_H

#include "os/cpu.h"

#include <errno.h>
#include <stdbool.h>
#include <sys/syscall.h>
#include <ucontext.h>

static inline const char *os_context_stack_pointer(const ucontext_t *context)
{
#if defined(__x86_64__)
    return (const char *)context->uc_mcontext.gregs[REG_RSP];
#else
    return (const char *)context->uc_mcontext.sp;
#endif
}

/* Unlike os_is_mapped, it is false for a guard page. The kernel reads the set before it finds that
 * the operation is none. Safe in a signal handler. */
static inline bool os_is_readable(const void *word)
{
    return os_syscall(SYS_rt_sigprocmask, -1, (long)word, 0, sizeof(uint64_t), 0, 0) != -EFAULT;
}

#endif
