/* The worker threads. They are called in only when a cycle has more work than is worth a wake-up,
 * and, unless their number was set, only onto cores that the program leaves idle. */
#ifndef MAYFLY_COLLECTOR_WORKERS_H
#define MAYFLY_COLLECTOR_WORKERS_H

#include <stdbool.h>
#include <stdint.h>

/* With `always`, they do not look for idle cores. */
void workers_start(unsigned most, bool always);
unsigned workers_most(void);

/* Calls in as many as the running cycle can use, given that `helping` other threads are marking in
 * their place. Returns whether some must first be made, by workers_spawn. */
bool workers_recruit(unsigned helping);
void workers_spawn(void);
/* For the coordinator, like workers_spawn: ends all their threads. */
void workers_dismiss(void);
unsigned workers_at_work(void);

/* What a worker does, for the coordinator too: a step or a slice of marking or sweeping. Returns
 * false if there was nothing to do. */
bool workers_work_once(void);

/* For the holder of the cycle lock: returns when no background thread is marking or sweeping, and
 * keeps it so. */
void workers_pause(void);
void workers_resume(void);

void workers_forget_after_fork(void);

#endif
