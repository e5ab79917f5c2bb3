/* The queue of the finalizers of dead objects, and the thread that runs them. */
#ifndef MAYFLY_FINALIZERS_QUEUE_H
#define MAYFLY_FINALIZERS_QUEUE_H

#include "grey/walk.h"

/* ---- With the cycle lock ---- */

/* Returns false if memory runs out. Nothing runs before finalizer_queue_publish. */
bool finalizer_queue_add(void *object, mf_finalizer_fn *run, void *arg);
void finalizer_queue_publish(void);
/* Tells how many bytes the calls of the last cycle kept alive. */
void finalizer_queue_weigh(size_t bytes);
/* From that, about how many the queued calls do, if the finalizer thread has run any since the last
 * time that this was asked. Otherwise 0: a backlog that stays costs as much to mark as live data.
 */
size_t finalizer_queue_draining_bytes(void);

/* In a full cycle: the queue is a root. The second returns true when it has shaded all. */
void finalizer_queue_rewind(void);
bool finalizer_queue_shade_some(uint64_t deadline);

/* ---- For a program's thread that is not busy ---- */

void finalizer_queue_keep_for_program(void);
bool finalizer_queue_any(void);
/* Runs what is queued, unless a finalizer is running already. Returns how many it ran. */
size_t finalizer_queue_run(void);
/* The same, but only if the system has refused the thread that should run them. */
void finalizer_queue_run_if_refused(void);
/* Returns true once those queued at the call have run, or false if none has ended for
 * `patience`, in this call or an earlier one. */
bool finalizer_queue_await(uint64_t patience);
/* Slows a thread that makes finalizable objects faster than they are finalized. */
void finalizer_queue_pace(void);
/* Waits for those that are queued. Like finalizer_queue_pace, it gives up on a finalizer that makes
 * no progress. */
void finalizer_queue_catch_up(void);

/* How many have been queued since the start, and how many of those have run. */
uint64_t finalizer_queue_total(void);
uint64_t finalizer_queue_finished(void);
bool finalizer_queue_has_thread(void);

/* ---- For fork, and for stopping the world ---- */

void finalizer_queue_lock(void);
void finalizer_queue_unlock(void);
void finalizer_queue_forget_after_fork(void);
/* With the lock held. */
void finalizer_queue_visit(os_range_fn *visit, void *context);

#endif
