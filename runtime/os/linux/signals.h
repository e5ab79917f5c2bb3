/* Signal masks and interrupted registers, as the kernel has them. */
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

#endif
