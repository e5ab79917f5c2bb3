/* The cycle, as a state machine. Whoever holds the cycle lock takes the next step: the coordinator
 * thread, a worker, or a program's thread in its allocation slow path. So a small young cycle runs
 * on the thread that caused it, in its cache, and wakes nobody.
 *
 * A step that needs other threads to act usually returns at once, and is tried again. Two kinds
 * wait for them: a stop under plain stores, and a round that has had to be repeated several times
 * (handshake_will_wait). Any step may also wait for one of the runtime's locks. */
#ifndef MAYFLY_COLLECTOR_CYCLE_H
#define MAYFLY_COLLECTOR_CYCLE_H

#include <mayfly.h>

#include "collector/phase.h"

/* Returns false if there is no memory. */
bool cycle_start(const struct mf_options *options, unsigned cores);

bool cycle_try_lock(void);
void cycle_unlock(void);

/* ---- With the cycle lock ---- */

/* Takes one step, of about the time until `deadline` at most. Returns false if there is none to
 * take until markers, sweepers or laggards are done. An `impatient` step signals laggards at
 * once. */
bool cycle_step(uint64_t deadline, bool impatient);

/* Between cycles: starts a young one, or a full one if the grey set is not to be trusted. */
void cycle_begin_young(void);

/* False if some objects that are painted black are grey without being in any chunk. */
bool cycle_knows_all_grey(void);

/* Whether the child of a fork could carry the cycle on from here. No marker may be in the midst of
 * an object then, so the other two enclose the fork. */
bool cycle_can_fork(void);
void cycle_pause_markers(void);
void cycle_resume_markers(void);

/* Some of the grey set is lost, as in the child of a fork: the next cycle must be full. */
void cycle_distrust_grey_set(void);

/* ---- From any thread ---- */

bool cycle_has_plain_stores(void);
/* Whether a cycle is running or due, and the calling thread may take it further. */
bool cycle_wants_steps(void);

#endif
