/* The signal that makes a thread answer a handshake. It is one that the C library keeps for
 * setuid, so programs do not block it and sigwait does not take it. */
#ifndef MAYFLY_OS_INTERRUPT_H
#define MAYFLY_OS_INTERRUPT_H

#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

/* The interrupted thread's registers. They lie on the stack, above the handler's frames. */
struct os_interruption;

typedef void os_handler_fn(int number, siginfo_t *info, void *context);

/* For a function that the kernel calls. qemu-user does not align its stack on x86-64. */
#if defined(__x86_64__)
#define OS_HANDLER __attribute__((force_align_arg_pointer))
#else
#define OS_HANDLER
#endif

/* The handler runs with all signals blocked, on the thread's sigaltstack if it has one. */
void os_on_interrupt(void (*handle)(struct os_interruption *));
/* One thread at a time may call these. They return an errno value. The second is for a thread that
 * has blocked the usual signal, and borrows one that the program does not handle. */
int os_interrupt(int thread_id);
int os_interrupt_by_spare(int thread_id);
bool os_needs_spare(const struct os_interruption *interruption);

/* Whether the C library takes the usual signal out of the masks that a program sets. */
#ifdef __GLIBC__
#define OS_INTERRUPTS_CANNOT_BE_BLOCKED 1
#else
#define OS_INTERRUPTS_CANNOT_BE_BLOCKED 0
#endif
void os_allow_interrupts(sigset_t *blocked);
void os_block_interrupts(bool block);

/* musl's setuid and its kin are a roll call: by the usual signal, they hold each thread wherever it
 * is, until all are held. So a thread that waits for another must come to a roll call even from
 * inside the handler, and the roll call itself must never wait for the collector. */

/* Like os_wait, but it comes to a roll call. */
void os_wait_for_thread(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout);
/* Whether the calling thread is calling the roll, or has come to it. */
bool os_is_in_roll_call(void);

/* The sigaltstack that a signal moved the thread to, and where the roots begin in the stack that it
 * left. All NULL if it did not move. */
struct os_stack_switch {
    const char *low, *high, *left_at;
};
struct os_stack_switch os_stack_switch_of(const struct os_interruption *interruption);

/* The address of the instruction that comes next. */
uintptr_t os_interrupted_at(const struct os_interruption *interruption);
/* Whether the signal made a system call fail. */
bool os_was_cut_short(const struct os_interruption *interruption);
/* Whether the thread was asleep in a system call. */
bool os_was_blocked(const struct os_interruption *interruption);

/* Whether a signal could cut this system call short. `second` is its second argument. */
bool os_call_may_wait(long number, long second);

/* Whether the thread is about to wait again, in a way that a handler can do for it. */
bool os_can_finish_wait(const struct os_interruption *interruption);
/* Does that wait, open to the thread's own signals, and leaves the result in its registers. */
void os_finish_wait(struct os_interruption *interruption);
/* If the wait is that of an os_finish_wait, hands it back to the thread and returns true. Finishing
 * it in turn would pile up handlers without bound. */
bool os_call_off_wait(struct os_interruption *interruption);

/* The handler's last act. If the signal cut a sleep or a poll short, this sleeps out the rest where
 * it can, open to the thread's own signals, whose handlers need room on this stack. */
void os_finish_sleep(struct os_interruption *interruption, bool has_room);

/* Called from `own`, the handler of one of the program's signals, with its arguments: makes that
 * signal pending again, and blocks it and all others that can wait until os_set_signal_mask gets
 * *mask. Returns false if this one cannot wait. */
bool os_put_off_signal(int number, siginfo_t *info, void *context, os_handler_fn *own,
                       uint64_t *mask);
void os_set_signal_mask(uint64_t mask);

/* The calling thread's sigaltstack, if it is running on it: the end of it, or else NULL. */
const char *os_signal_stack_end(void);

#endif
