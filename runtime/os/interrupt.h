/* The signal that makes a thread answer a handshake. It is number 33, which glibc keeps for
 * setuid: programs cannot block it, sigwait does not take it and gdb does not stop at it. */
#ifndef MAYFLY_OS_INTERRUPT_H
#define MAYFLY_OS_INTERRUPT_H

#include <stdbool.h>
#include <stdint.h>

/* The interrupted thread's registers. They lie on the stack, above the handler's frames. */
struct os_interruption;

/* glibc installs its own handler when it first creates a thread, so call this after that. The
 * handler runs with all signals blocked. */
void os_on_interrupt(void (*handle)(struct os_interruption *));
bool os_interrupt(int thread_id);

/* The address of the instruction that comes next. */
uintptr_t os_interrupted_at(const struct os_interruption *interruption);
/* Whether the signal made a system call fail. */
bool os_was_cut_short(const struct os_interruption *interruption);
/* Whether the thread was asleep in a system call. */
bool os_was_blocked(const struct os_interruption *interruption);

/* Whether the thread is about to wait on a futex again, in a way that a handler can do for it. */
bool os_can_finish_wait(const struct os_interruption *interruption);
/* Does that wait, open to the thread's own signals, and leaves the result in its registers. */
void os_finish_wait(struct os_interruption *interruption);
/* If the wait is that of an os_finish_wait, ends it as a stray wake-up, which every futex wait must
 * expect, and returns true. Finishing it in turn would pile up handlers without bound. */
bool os_call_off_wait(struct os_interruption *interruption);

/* The calling thread's sigaltstack, if it is running on it: the end of it, or else NULL. */
const char *os_signal_stack_end(void);

#endif
