/* The handler of the signal that makes a late thread answer. */
#ifndef MAYFLY_THREADS_INTERRUPTED_H
#define MAYFLY_THREADS_INTERRUPTED_H

#include <stdbool.h>
#include <stdint.h>

/* After threads_start. */
void threads_take_signals(void);
/* From the handler, the waits that the kernel restarts go on parked. That is safe only if the
 * program's own signal handlers unpark first. */
void threads_park_restarted_waits(void);

/* For the asker: until then, a thread that takes the signal stays off its core, by yielding or by
 * sleeping. A time of 0 lets those go on that yield. */
void threads_make_way_until(uint64_t time, bool by_sleeping);

#endif
