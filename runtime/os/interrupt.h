/* The signal that makes a thread answer a handshake. It is number 33, which glibc keeps for
 * setuid: programs cannot block it, sigwait does not take it and gdb does not stop at it. */
#ifndef MAYFLY_OS_INTERRUPT_H
#define MAYFLY_OS_INTERRUPT_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* The interrupted thread's registers. They lie on the stack, above the handler's frames. */
struct os_interruption;

typedef void os_handler_fn(int number, siginfo_t *info, void *context);

/* The handler runs with all signals blocked. */
void os_on_interrupt(void (*handle)(struct os_interruption *));
bool os_interrupt(int thread_id);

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

/* Called from `own`, the handler of one of the program's signals, with its arguments: makes that
 * signal pending again, and blocks it and all others that can wait until os_set_signal_mask gets
 * *mask. Returns false if this one cannot wait. */
bool os_put_off_signal(int number, siginfo_t *info, void *context, os_handler_fn *own,
                       uint64_t *mask);
void os_set_signal_mask(uint64_t mask);

/* The calling thread's sigaltstack, if it is running on it: the end of it, or else NULL. */
const char *os_signal_stack_end(void);

#endif
