/* What the program's threads do for the collector. The caller of each is busy. */
#ifndef MAYFLY_COLLECTOR_ASSIST_H
#define MAYFLY_COLLECTOR_ASSIST_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Bills what the thread has claimed, and pays for it: if a cycle is due or running, the thread
 * takes its steps and marks or sweeps for a bounded time. */
void assist_pay(void);

/* Works until a full cycle that begins after this call has ended. */
void assist_full_cycle(bool out_of_memory);

/* Helps the running cycle until its marking has ended, for about `duration` at most. */
void assist_end_marking(uint64_t duration);

/* Returns with the cycle lock. With `between_cycles`, it first helps the running cycle to its
 * end. */
void assist_lock_cycle(bool between_cycles);
/* The same, at a point where a child could carry the cycle on. */
void assist_lock_cycle_for_fork(void);

#endif
