/* Reads the system call that a signal found a thread in. As an extra, it makes that call again on
 * the thread's behalf, which it does only where it recognises the C library's code. */
#include "os/linux/extras.h"
#include "os/linux/signals.h"
#include "os/sanitizers.h"

#include <errno.h>
#include <linux/futex.h>
#include <time.h>

#ifndef SYS_epoll_pwait2
#define SYS_epoll_pwait2 441
#endif

enum { SMALLEST_PAGE = 4096 };

static bool replays;

void replay_start(void)
{
    replays = extras_are_wanted();
}

#if defined(__x86_64__)
static const unsigned char system_call[] = {0x0f, 0x05};
static const unsigned char function_return[] = {0xc3};
static const int argument_registers[] = {REG_RDI, REG_RSI, REG_RDX, REG_R10, REG_R8, REG_R9};
#define NUMBER(at) ((at)->context.uc_mcontext.gregs[REG_RAX])
#define RESULT(at) NUMBER(at)
#define ARGUMENT(at, i) ((long)(at)->context.uc_mcontext.gregs[argument_registers[i]])
#else
static const unsigned char system_call[] = {0x01, 0x00, 0x00, 0xd4};
static const unsigned char function_return[] = {0xc0, 0x03, 0x5f, 0xd6};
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
    /* In musl, and from glibc 2.41, a cancellable call is made by a stub that returns at once, and
     * cancellation acts only on a thread that is inside that stub. */
    return replays && is_plain_wait(at) && will_call(at) &&
           !code_is(at, sizeof system_call, function_return, sizeof function_return);
}

/* As a fifth argument, this tells whose wait it is. */
#define OWN_WAIT ((long)&replays)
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
    os_set_signal_mask(MASK(at));
    long result = os_syscall((long)NUMBER(at), ARGUMENT(at, 0), ARGUMENT(at, 1), ARGUMENT(at, 2),
                             ARGUMENT(at, 3), OWN_WAIT, ARGUMENT(at, 5));
    os_set_signal_mask(UINT64_MAX);
    if (result != CALLED_OFF)
        end_call(at, result);
}

/* ---- Sleeps that the signal has cut short ----
 *
 * The kernel remembers the deadline of a relative sleep or a poll until the next return from a
 * handler, and restart_syscall goes on to it. So a handler of the program's ends the sleep with
 * EINTR, just as it should. Mayfly's own must not return, and jumps back instead. */

/* Sets the signal mask and goes on sleeping. `retry` stays in its register meanwhile. */
long sleep_on(long how, const uint64_t *mask, long unused, long mask_bytes, long spare,
              void **retry);
extern const char sleep_on_unblocked[], sleep_on_returned[];

#define TEXT_OF(number) #number
#define TEXT(number) TEXT_OF(number)
/* clang-format off */
__asm__(".pushsection .text\n"
        ".balign 4\n"
        ".globl sleep_on, sleep_on_unblocked, sleep_on_returned\n"
        ".hidden sleep_on, sleep_on_unblocked, sleep_on_returned\n"
        "sleep_on: .cfi_startproc\n"
#if defined(__x86_64__)
        "movq %rcx, %r10; movl $" TEXT(SYS_rt_sigprocmask) ", %eax; syscall\n"
        "sleep_on_unblocked: movl $" TEXT(SYS_restart_syscall) ", %eax; syscall\n"
#else
        "mov x8, #" TEXT(SYS_rt_sigprocmask) "; svc 0\n"
        "sleep_on_unblocked: mov x8, #" TEXT(SYS_restart_syscall) "; svc 0\n"
#endif
        "sleep_on_returned: ret\n"
        ".cfi_endproc\n"
        ".popsection");
/* clang-format on */

static bool is_in_sleep_on(const struct os_interruption *at)
{
    const char *next = (const char *)PC(at);
    return next == sleep_on_returned ? (long)RESULT(at) == -EINTR
                                     : next >= sleep_on_unblocked && next < sleep_on_returned;
}

/* On x86-64 the result has taken the number's place, and only the code can tell what it was. */
static bool call_was(const struct os_interruption *at, unsigned number)
{
#if defined(__x86_64__)
    const unsigned char load[] = {0xb8, number & 0xff, number >> 8, 0, 0};
    return code_is(at, -(long)(sizeof load + sizeof system_call), load, sizeof load);
#else
    return NUMBER(at) == number;
#endif
}

/* After any other call, what the kernel remembers may be left from an earlier one. */
static bool kernel_has_deadline(const struct os_interruption *at)
{
#ifdef SYS_poll
    if (call_was(at, SYS_poll))
        return true;
#endif
    return call_was(at, SYS_nanosleep) ||
           (call_was(at, SYS_clock_nanosleep) && !(ARGUMENT(at, 1) & TIMER_ABSTIME));
}

static NOINLINE void finish_sleep(struct os_interruption *at)
{
    void *retry[5];
    (void)__builtin_setjmp(retry);
    long result = sleep_on(SIG_SETMASK, &MASK(at), 0, sizeof(uint64_t), 0, retry);
    os_set_signal_mask(UINT64_MAX);
    /* An emulator lacks the call. */
    if (result >= 0)
        RESULT(at) = result;
}

void os_finish_sleep(struct os_interruption *at, bool has_room)
{
    if (is_in_sleep_on(at))
        __builtin_longjmp((void **)ARGUMENT(at, 5), 1);
    if (replays && has_room && !sanitizers_are_present() && !valgrind_is_running() &&
        os_was_cut_short(at) && kernel_has_deadline(at))
        finish_sleep(at);
}
