/* Sends and takes the collector's signal, and reads the registers that it interrupted. */
#include "os/interrupt.h"

#include "os/cpu.h"

#include <errno.h>
#include <linux/futex.h>
#include <signal.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { SIGNAL = 33, SMALLEST_PAGE = 4096 };

struct os_interruption {
    ucontext_t context;
};

/* glibc's sigaction refuses this signal, so these go to the kernel as they are. */
struct kernel_action {
    void (*handle)(int, siginfo_t *, void *);
    unsigned long flags;
    void (*restore)(void);
    uint64_t mask;
};

static struct kernel_action glibc_action;
static void (*handler)(struct os_interruption *);

UNSANITIZED static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_QUEUE && info->si_value.sival_ptr == &handler)
        handler(context);
    else
        glibc_action.handle(number, info, context);
}

void os_on_interrupt(void (*handle)(struct os_interruption *))
{
    struct kernel_action action = {0};
    os_syscall(SYS_rt_sigaction, SIGNAL, 0, (long)&action, sizeof action.mask, 0, 0);
    if (action.handle == on_signal)
        return;
    glibc_action = action;
    handler = handle;
    /* glibc's flags and restorer stay, but the roots are on the stack that the thread is using. */
    action.handle = on_signal;
    action.flags = (action.flags | SA_SIGINFO | SA_RESTART) & ~(unsigned long)SA_ONSTACK;
    action.mask = UINT64_MAX;
    os_syscall(SYS_rt_sigaction, SIGNAL, (long)&action, 0, sizeof action.mask, 0, 0);
}

bool os_interrupt(int thread_id)
{
    siginfo_t info = {.si_signo = SIGNAL, .si_code = SI_QUEUE};
    info.si_value.sival_ptr = &handler;
    long process = os_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0);
    return os_syscall(SYS_rt_tgsigqueueinfo, process, thread_id, SIGNAL, (long)&info, 0, 0) == 0;
}

#if defined(__x86_64__)
static const unsigned char system_call[] = {0x0f, 0x05};
static const unsigned char function_return[] = {0xc3};
static const int argument_registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
#define PC(at) ((at)->context.uc_mcontext.gregs[REG_RIP])
#define NUMBER(at) ((at)->context.uc_mcontext.gregs[REG_RAX])
#define RESULT(at) NUMBER(at)
#define ARGUMENT(at, i) ((long)(at)->context.uc_mcontext.gregs[argument_registers[i]])
#else
static const unsigned char system_call[] = {0x01, 0x00, 0x00, 0xd4};
static const unsigned char function_return[] = {0xc0, 0x03, 0x5f, 0xd6};
#define PC(at) ((at)->context.uc_mcontext.pc)
#define NUMBER(at) ((at)->context.uc_mcontext.regs[8])
#define RESULT(at) ((at)->context.uc_mcontext.regs[0])
#define ARGUMENT(at, i) ((long)(at)->context.uc_mcontext.regs[i])
#endif

/* Reads no further than the page that the thread is running in. */
UNSANITIZED static bool code_is(const struct os_interruption *at, long distance,
                                const unsigned char *code, size_t bytes)
{
    uintptr_t page = (uintptr_t)PC(at) / SMALLEST_PAGE;
    for (size_t i = 0; i < bytes; i++) {
        uintptr_t address = (uintptr_t)PC(at) + (uintptr_t)distance + i;
        if (address / SMALLEST_PAGE != page || *(const unsigned char *)address != code[i])
            return false;
    }
    return true;
}

/* The kernel restarts a call by winding the thread back to its instruction. */
static bool will_call(const struct os_interruption *at)
{
    return code_is(at, 0, system_call, sizeof system_call);
}

UNSANITIZED uintptr_t os_interrupted_at(const struct os_interruption *at)
{
    return (uintptr_t)PC(at);
}

UNSANITIZED bool os_was_cut_short(const struct os_interruption *at)
{
    return (long)RESULT(at) == -EINTR &&
           code_is(at, -(long)sizeof system_call, system_call, sizeof system_call);
}

bool os_was_blocked(const struct os_interruption *at)
{
    return will_call(at) || os_was_cut_short(at);
}

bool os_can_finish_wait(const struct os_interruption *at)
{
    long operation = ARGUMENT(at, 1) & FUTEX_CMD_MASK;
    /* From glibc 2.41 a cancellable call is made by a stub that returns at once, and cancellation
     * acts only on a thread that is inside that stub. */
    return NUMBER(at) == SYS_futex && will_call(at) &&
           (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET) &&
           !code_is(at, sizeof system_call, function_return, sizeof function_return);
}

/* A futex wait ignores its fifth argument, so that can tell whose it is. */
#define OWN_WAIT ((long)&handler)

static void end_call(struct os_interruption *at, long result)
{
    RESULT(at) = result;
    PC(at) += sizeof system_call;
}

bool os_call_off_wait(struct os_interruption *at)
{
    if (ARGUMENT(at, 4) != OWN_WAIT)
        return false;
    end_call(at, 0);
    return true;
}

void os_finish_wait(struct os_interruption *at)
{
    static const uint64_t all = UINT64_MAX;
    os_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&at->context.uc_sigmask, 0, sizeof all, 0, 0);
    end_call(at, os_syscall(SYS_futex, ARGUMENT(at, 0), ARGUMENT(at, 1), ARGUMENT(at, 2),
                            ARGUMENT(at, 3), OWN_WAIT, ARGUMENT(at, 5)));
    os_syscall(SYS_rt_sigprocmask, SIG_SETMASK, (long)&all, 0, sizeof all, 0, 0);
}

const char *os_signal_stack_end(void)
{
    stack_t stack = {0};
    os_syscall(SYS_sigaltstack, 0, (long)&stack, 0, 0, 0, 0);
    return stack.ss_flags & SS_ONSTACK ? (const char *)stack.ss_sp + stack.ss_size : NULL;
}
