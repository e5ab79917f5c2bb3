/* Sends and takes the collector's signal, and puts off the program's. */
#include "os/context.h"
#include "os/linux/libc.h"
#include "os/linux/signals.h"
#include "os/linux/tasks.h"
#include "os/memory.h"

#include <errno.h>

/* The C libraries keep the signals from this one up to LIBC_SIGNAL. */
enum { FIRST_RESERVED_SIGNAL = 32 };
enum { HAS_RESTORER = 0x04000000, RED_ZONE_BYTES = 128, MOST_GUARD_PAGES = 256 };

#define ROLL_CALL_PERIOD (5 * MILLISECOND)

static void (*handler)(struct os_interruption *);
/* The kernel writes this just after it has put Mayfly's handler in its place. */
static volatile struct kernel_action displaced;

#define NOT_YET_WRITTEN ((os_handler_fn *)(uintptr_t)-1)

/* A thread from a raw clone shares its creator's thread-locals, and must leave them alone. */
UNSANITIZED static void take_signal(struct os_interruption *interruption)
{
    if (!os_threads_need_telling() || !tasks_exclude_raw_clone())
        handler(interruption);
}

UNSANITIZED static bool is_own(const siginfo_t *info)
{
    return info->si_code == SI_TIMER && info->si_value.sival_ptr == &handler;
}

OS_HANDLER UNSANITIZED static void on_signal(int number, siginfo_t *info, void *context)
{
    if (is_own(info)) {
        take_signal(context);
        return;
    }
    os_handler_fn *handle;
    for (unsigned tries = 0; (handle = displaced.handle) == NOT_YET_WRITTEN; tries++)
        os_back_off(tries);
    if (is_function(handle))
        handle(number, info, context);
}

OS_HANDLER UNSANITIZED static void on_spare_signal(int number, siginfo_t *info, void *context)
{
    (void)number, (void)info;
    take_signal(context);
}

#if defined(__x86_64__)
/* Unwinders know a signal's frame by just these instructions. They look up the byte before. */
void return_from_signal(void);
__asm__(".pushsection .text\n"
        "nop\n"
        ".type return_from_signal, @function\n"
        "return_from_signal: movq $15, %rax\n"
        "syscall\n"
        ".popsection");
#endif

/* SA_ONSTACK is for threads that run on tiny stacks, as Go's do, and keep another for signals. */
struct kernel_action action_for(os_handler_fn *handle, struct kernel_action old)
{
    struct kernel_action action = {handle, SA_SIGINFO | SA_RESTART | SA_ONSTACK, NULL, UINT64_MAX};
#if defined(__x86_64__)
    /* Debuggers know the C library's by its name. */
    action.restore = old.flags & HAS_RESTORER ? old.restore : return_from_signal;
    action.flags |= HAS_RESTORER;
#else
    (void)old;
#endif
    return action;
}

/* Before each signal, since the C library sets its own handler when it likes: glibc when it makes
 * its first thread, and musl in each setuid. */
static void install(void)
{
    struct kernel_action old = action_of(LIBC_SIGNAL);
    if (old.handle == on_signal)
        return;
    displaced.handle = NOT_YET_WRITTEN;
    if (set_action(LIBC_SIGNAL, action_for(on_signal, old), &displaced))
        os_die("cannot set a handler for signal %d", LIBC_SIGNAL);
}

void os_on_interrupt(void (*handle)(struct os_interruption *))
{
    handler = handle;
}

static long send_signal(long thread_id, siginfo_t *info)
{
    long process = os_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0);
    return os_syscall(SYS_rt_tgsigqueueinfo, process, thread_id, info->si_signo, (long)info, 0, 0);
}

/* These need no room in the queue of signals, and do no harm where nothing handles them. */
int os_interrupt_by_spare(int thread_id)
{
    static const int spares[] = {SIGURG, SIGWINCH};
    for (size_t i = 0; thread_id > 0 && i < sizeof spares / sizeof *spares; i++) {
        struct kernel_action old = action_of(spares[i]);
        if (!is_function(old.handle))
            set_action(spares[i], action_for(on_spare_signal, old), NULL);
        else if (old.handle != on_spare_signal)
            continue;
        long process = os_syscall(SYS_getpid, 0, 0, 0, 0, 0, 0);
        return (int)-os_syscall(SYS_tgkill, process, thread_id, spares[i], 0, 0, 0);
    }
    return ESRCH;
}

/* execve drops the pending signals of timers. Any other would kill the new program. */
int os_interrupt(int thread_id)
{
    if (thread_id < 0)
        return ESRCH;
    install();
    siginfo_t info = {.si_signo = LIBC_SIGNAL, .si_code = SI_TIMER};
    info.si_value.sival_ptr = &handler;
    int error = (int)-send_signal(thread_id, &info);
    return error && error != ESRCH && !os_interrupt_by_spare(thread_id) ? 0 : error;
}

UNSANITIZED bool os_needs_spare(const struct os_interruption *at)
{
    return MASK(at) & BIT(LIBC_SIGNAL);
}

void os_allow_interrupts(sigset_t *blocked)
{
    *(unsigned long *)blocked &= ~BIT(LIBC_SIGNAL);
}

static bool is_blocked(void)
{
    return change_mask(SIG_BLOCK, 0) & BIT(LIBC_SIGNAL);
}

/* musl has a handler only during a roll call. The signal is taken from the queue, since a small
 * stack has no room for a second signal's frame. One of Mayfly's own may be dropped here, and is
 * sent again if it matters. */
static void come_to_roll_call(void)
{
    os_handler_fn *handle = action_of(LIBC_SIGNAL).handle;
    handle = handle == on_signal ? displaced.handle : handle;
    if (!is_function(handle) || handle == NOT_YET_WRITTEN || !is_blocked())
        return;
    uint64_t wanted = BIT(LIBC_SIGNAL);
    struct timespec no_wait = {0};
    siginfo_t info = {0};
    if (os_syscall(SYS_rt_sigtimedwait, (long)&wanted, (long)&info, (long)&no_wait, sizeof wanted,
                   0, 0) == LIBC_SIGNAL &&
        !is_own(&info))
        handle(LIBC_SIGNAL, &info, NULL);
}

void os_wait_for_thread(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout)
{
    os_wait(word, expected, LIBC_HAS_ROLL_CALLS ? MIN(timeout, ROLL_CALL_PERIOD) : timeout);
    if (LIBC_HAS_ROLL_CALLS && atomic_load(word) == expected)
        come_to_roll_call();
}

/* Programs cannot block the signal, and all who take part in a roll call have. */
bool os_is_in_roll_call(void)
{
    return LIBC_HAS_ROLL_CALLS && is_blocked();
}

void os_block_interrupts(bool block)
{
    change_mask(block ? SIG_BLOCK : SIG_UNBLOCK, BIT(LIBC_SIGNAL));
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
    return number > LIBC_SIGNAL && pending & BIT(number);
}

UNSANITIZED bool os_put_off_signal(int number, siginfo_t *info, void *context, os_handler_fn *own,
                                   uint64_t *mask)
{
    static const uint64_t urgent = BIT(SIGSEGV) | BIT(SIGBUS) | BIT(SIGFPE) | BIT(SIGILL) |
                                   BIT(SIGTRAP) | BIT(SIGSYS) | BIT(SIGABRT) |
                                   (2 * BIT(LIBC_SIGNAL) - BIT(FIRST_RESERVED_SIGNAL));
    if (urgent & BIT(number))
        return false;
    uint64_t in_handler = change_mask(SIG_BLOCK, ~urgent);
    if (heads_a_queue(number) || send_signal(os_syscall(SYS_gettid, 0, 0, 0, 0, 0, 0), info)) {
        os_set_signal_mask(in_handler);
        return false;
    }
    struct kernel_action action = action_of(number);
    if (action.flags & SA_RESETHAND && !action.handle) {
        action.handle = own;
        set_action(number, action, NULL);
    }
    unsigned long *on_return = &MASK((struct os_interruption *)context);
    *mask = *on_return;
    *on_return |= ~urgent;
    return true;
}

UNSANITIZED uintptr_t os_interrupted_at(const struct os_interruption *at)
{
    return (uintptr_t)PC(at);
}

const char *os_signal_stack_end(void)
{
    stack_t stack = {0};
    os_syscall(SYS_sigaltstack, 0, (long)&stack, 0, 0, 0, 0);
    return stack.ss_flags & SS_ONSTACK ? (const char *)stack.ss_sp + stack.ss_size : NULL;
}

/* A stack that is overflowing has its pointer in a guard page. */
static const char *first_readable(const char *pointer)
{
    for (int pages = 0; pages < MOST_GUARD_PAGES && !os_is_readable(pointer); pages++)
        pointer = (const char *)round_up((uintptr_t)pointer + 1, os_page_bytes());
    return pointer;
}

UNSANITIZED struct os_stack_switch os_stack_switch_of(const struct os_interruption *at)
{
    const char *low = at->context.uc_stack.ss_sp;
    size_t bytes = at->context.uc_stack.ss_size;
    uintptr_t left_at = (uintptr_t)os_context_stack_pointer(&at->context);
    if ((uintptr_t)at - (uintptr_t)low >= bytes || left_at - (uintptr_t)low <= bytes)
        return (struct os_stack_switch){0};
    left_at = round_down(left_at - RED_ZONE_BYTES, sizeof(void *));
    return (struct os_stack_switch){low, low + bytes, first_readable((const char *)left_at)};
}
