/* Sends and takes the collector's signal, and reads the registers that it interrupted. */
#include "os/interrupt.h"

#include "os/cpu.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <sys/single_threaded.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum { CANCEL_SIGNAL = 32, SIGNAL = 33, SMALLEST_PAGE = 4096 };

#define BIT(signal) (UINT64_C(1) << ((signal)-1))

struct os_interruption {
    ucontext_t context;
};

/* glibc's sigaction refuses this signal, so these go to the kernel as they are. */
struct kernel_action {
    os_handler_fn *handle;
    unsigned long flags;
    void (*restore)(void);
    uint64_t mask;
};

static struct kernel_action glibc_action;
static void (*handler)(struct os_interruption *);

UNSANITIZED static void on_signal(int number, siginfo_t *info, void *context)
{
    if (info->si_code == SI_TIMER && info->si_value.sival_ptr == &handler)
        handler(context);
    else
        glibc_action.handle(number, info, context);
}

static struct kernel_action action_of(int number)
{
    struct kernel_action action = {0};
    os_syscall(SYS_rt_sigaction, number, 0, (long)&action, sizeof action.mask, 0, 0);
    return action;
}

static void set_action(int number, struct kernel_action action)
{
    os_syscall(SYS_rt_sigaction, number, (long)&action, 0, sizeof action.mask, 0, 0);
}

static void *end_at_once(void *unused)
{
    return unused;
}

/* glibc installs its handler when it is first asked for a thread, even one that it cannot make. */
static struct kernel_action action_of_glibc(void)
{
    pthread_t thread;
    if (__libc_single_threaded && pthread_create(&thread, NULL, end_at_once, NULL) == 0)
        pthread_detach(thread);
    return action_of(SIGNAL);
}

void os_on_interrupt(void (*handle)(struct os_interruption *))
{
    struct kernel_action action = action_of_glibc();
    if (action.handle == on_signal)
        return;
    glibc_action = action;
    handler = handle;
    /* glibc's flags and restorer stay, but the roots are on the stack that the thread is using. */
    action.handle = on_signal;
    action.flags = (action.flags | SA_SIGINFO | SA_RESTART) & ~(unsigned long)SA_ONSTACK;
    action.mask = UINT64_MAX;
    set_action(SIGNAL, action);
}

static bool send_signal(long thread_id, siginfo_t *info)
{
    long process = os_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0);
    return !os_syscall(SYS_rt_tgsigqueueinfo, process, thread_id, info->si_signo, (long)info, 0, 0);
}

/* execve drops the pending signals of timers. Any other would kill the new program. */
bool os_interrupt(int thread_id)
{
    siginfo_t info = {.si_signo = SIGNAL, .si_code = SI_TIMER};
    info.si_value.sival_ptr = &handler;
    return send_signal(thread_id, &info);
}

static uint64_t change_mask(int how, uint64_t mask)
{
    uint64_t before = 0;
    os_syscall(SYS_rt_sigprocmask, how, (long)&mask, (long)&before, sizeof mask, 0, 0);
    return before;
}

void os_set_signal_mask(uint64_t mask)
{
    change_mask(SIG_SETMASK, mask);
}

/* Sent again, it would fall behind the others of its number. */
static bool heads_a_queue(int number)
{
    uint64_t pending = 0;
    os_syscall(SYS_rt_sigpending, (long)&pending, sizeof pending, 0, 0, 0, 0);
    return number > SIGNAL && pending & BIT(number);
}

UNSANITIZED bool os_put_off_signal(int number, siginfo_t *info, void *context, os_handler_fn *own,
                                   uint64_t *mask)
{
    static const uint64_t urgent = BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL) |
                                   BIT(SIGTRAP) | BIT(SIGSYS) | BIT(SIGABRT) | BIT(CANCEL_SIGNAL) |
                                   BIT(SIGNAL);
    if (urgent & BIT(number))
        return false;
    uint64_t in_handler = change_mask(SIG_BLOCK, ~urgent);
    if (heads_a_queue(number) || !send_signal(os_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0), info)) {
        os_set_signal_mask(in_handler);
        return false;
    }
    struct kernel_action action = action_of(number);
    if (action.flags & SA_RESETHAND && !action.handle) {
        action.handle = own;
        set_action(number, action);
    }
    unsigned long *on_return = ((ucontext_t *)context)->uc_sigmask.__val;
    *mask = *on_return;
    *on_return |= ~urgent;
    return true;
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

static bool is_futex_wait(long operation)
{
    operation &= FUTEX_CMD_MASK;
    return operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET;
}

/* clang-format off */
static const short waiting_calls[] = {
    SYS_nanosleep, SYS_clock_nanosleep, SYS_ppoll, SYS_pselect6, SYS_epoll_pwait, SYS_epoll_pwait2,
    SYS_rt_sigsuspend, SYS_rt_sigtimedwait, SYS_msgrcv, SYS_msgsnd, SYS_semop, SYS_semtimedop,
    SYS_io_getevents, SYS_io_pgetevents, SYS_io_uring_enter, SYS_getrandom,
    SYS_read, SYS_readv, SYS_write, SYS_writev, SYS_accept, SYS_accept4, SYS_connect,
    SYS_recvfrom, SYS_recvmsg, SYS_recvmmsg, SYS_sendto, SYS_sendmsg, SYS_sendmmsg,
#if defined(__x86_64__)
    SYS_pause, SYS_poll, SYS_select, SYS_epoll_wait,
#endif
};
/* clang-format on */

bool os_call_may_wait(long number, long second)
{
    if (number == SYS_futex)
        return is_futex_wait(second);
    for (size_t i = 0; i < sizeof waiting_calls / sizeof *waiting_calls; i++)
        if (number == waiting_calls[i])
            return true;
    return false;
}

/* The kernel restarts these, and none has a use for a fifth argument. */
static bool is_plain_wait(const struct os_interruption *at)
{
    if (NUMBER(at) == SYS_futex)
        return is_futex_wait(ARGUMENT(at, 1));
    return NUMBER(at) == SYS_read || NUMBER(at) == SYS_wait4 || NUMBER(at) == SYS_flock ||
           NUMBER(at) == SYS_fcntl || NUMBER(at) == SYS_openat;
}

bool os_can_finish_wait(const struct os_interruption *at)
{
    /* From glibc 2.41 a cancellable call is made by a stub that returns at once, and cancellation
     * acts only on a thread that is inside that stub. */
    return is_plain_wait(at) && will_call(at) &&
           !code_is(at, sizeof system_call, function_return, sizeof function_return);
}

/* As a fifth argument, this tells whose wait it is. */
#define OWN_WAIT ((long)&handler)
/* ERESTARTSYS, which no call returns. */
enum { CALLED_OFF = -512 };

static void end_call(struct os_interruption *at, long result)
{
    RESULT(at) = result;
    PC(at) += sizeof system_call;
}

bool os_call_off_wait(struct os_interruption *at)
{
    if (ARGUMENT(at, 4) != OWN_WAIT)
        return false;
    end_call(at, CALLED_OFF);
    return true;
}

void os_finish_wait(struct os_interruption *at)
{
    os_set_signal_mask(at->context.uc_sigmask.__val[0]);
    long result = os_syscall((long)NUMBER(at), ARGUMENT(at, 0), ARGUMENT(at, 1), ARGUMENT(at, 2),
                             ARGUMENT(at, 3), OWN_WAIT, ARGUMENT(at, 5));
    os_set_signal_mask(UINT64_MAX);
    if (result != CALLED_OFF)
        end_call(at, result);
}

const char *os_signal_stack_end(void)
{
    stack_t stack = {0};
    os_syscall(SYS_sigaltstack, 0, (long)&stack, 0, 0, 0, 0);
    return stack.ss_flags & SS_ONSTACK ? (const char *)stack.ss_sp + stack.ss_size : NULL;
}
