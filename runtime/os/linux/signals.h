/* Signal masks, actions and interrupted registers, as the kernel has them. */
#ifndef MAYFLY_OS_LINUX_SIGNALS_H
#define MAYFLY_OS_LINUX_SIGNALS_H

#include "os/cpu.h"
#include "os/interrupt.h"

#include <sys/syscall.h>
#include <ucontext.h>

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

struct os_interruption {
    ucontext_t context;
};

/* The mask that the thread goes back to. */
#define MASK(at) (*(unsigned long *)&(at)->context.uc_sigmask)

#if defined(__x86_64__)
#define PC(at) ((at)->context.uc_mcontext.gregs[REG_RIP])
#else
#define PC(at) ((at)->context.uc_mcontext.pc)
#endif

/* Returns the mask as it was. */
static inline uint64_t change_mask(int how, uint64_t mask)
{
    uint64_t before = 0;
    os_syscall(SYS_rt_sigprocmask, how, (long)&mask, (long)&before, sizeof mask, 0, 0);
    return before;
}

/* The C library's sigaction refuses its own signals, so these go to the kernel as they are. */
struct kernel_action {
    os_handler_fn *handle;
    unsigned long flags;
    void (*restore)(void);
    uint64_t mask;
};

static inline bool is_function(os_handler_fn *handle)
{
    return (uintptr_t)handle > (uintptr_t)SIG_IGN;
}

static inline struct kernel_action action_of(int number)
{
    struct kernel_action action = {0};
    os_syscall(SYS_rt_sigaction, number, 0, (long)&action, sizeof action.mask, 0, 0);
    return action;
}

static inline long set_action(int number, struct kernel_action action,
                              volatile struct kernel_action *old)
{
    return os_syscall(SYS_rt_sigaction, number, (long)&action, (long)old, sizeof action.mask, 0, 0);
}

/* An action that runs `handle` with all signals blocked, to take the place of `old`. */
struct kernel_action action_for(os_handler_fn *handle, struct kernel_action old);

#endif
