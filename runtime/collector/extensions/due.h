/* The queue of finalizers that are due, and the thread that runs them. */
#ifndef MAYFLY_COLLECTOR_DUE_H
#define MAYFLY_COLLECTOR_DUE_H

#include "collector/extensions/walk.h"

/* ---- With the baton ---- */

/* Returns false if memory runs out. Nothing runs before due_publish. */
bool due_add(void *object, mf_finalizer_fn *run, void *arg);
void due_publish(void);
/* Tells how many bytes the calls of the last cycle kept alive. */
void due_weigh(size_t bytes);

/* In a full cycle: the queue is a root. The second returns true when it has shaded all. */
void due_rewind(void);
bool due_shade_some(uint64_t deadline);

/* ---- For a program's thread that is not busy ---- */

void due_keep_for_program(void);
bool due_any(void);
/* Runs what is due, unless a finalizer is running already. Returns how many it ran. */
size_t due_run(void);
/* The same, but only if the system has refused the thread that should run them. */
void due_run_if_refused(void);
/* Returns true once those due at the call have run, or false if none has ended for `patience`. */
bool due_await(uint64_t patience);
/* Slows a thread that makes finalizable objects faster than they are finalized. */
void due_pace(void);
/* Waits for those that are due. Like due_pace, it gives up on a finalizer that makes no progress.
 */
void due_catch_up(void);

/* How many have become due since the start, and how many of those have run. */
uint64_t due_total(void);
uint64_t due_finished(void);
bool due_has_thread(void);

/* ---- For fork, and for stopping the world ---- */

void due_lock(void);
void due_unlock(void);
void due_forget_after_fork(void);
/* With the lock held. */
void due_visit(os_range_fn *visit, void *context);

#endif
