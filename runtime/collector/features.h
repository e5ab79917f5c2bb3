/* What weak references, weak maps, finalizers, links and fibers add to a cycle. A program that has
 * used none of them pays a load at each of these points. */
#ifndef MAYFLY_COLLECTOR_FEATURES_H
#define MAYFLY_COLLECTOR_FEATURES_H

#include "grey/walk.h"

/* ---- With the cycle lock ---- */

/* Once all threads have answered step 3. */
void features_begin_cycle(bool full, bool plain_stores);

/* Shades what they keep alive. The cycle takes these steps until none is left, both before each
 * round of step 5 and after it. */
enum step features_shade_some(uint64_t deadline);
/* The same for a full cycle's roots alone. */
enum step features_shade_some_roots(uint64_t deadline);
/* Says that a round has ended. */
void features_look_again(void);

/* Whether step 6 has anything to do before the sweep, and a step of that. */
bool features_need_clearing(void);
enum step features_clear_some(uint64_t deadline);
/* Takes all those steps that may be taken while the world is stopped. */
void features_clear_all(void);
/* Whether grey objects may point to condemned ones, though marking has ended. */
bool features_resurrect(void);

/* ---- For fork, and for stopping the world ---- */

void features_lock(void);
void features_unlock(void);
/* With the locks held. */
void features_forget_after_fork(void);
/* With the world stopped: their roots, but for the stacks of fibers. */
void features_visit_roots(os_range_fn *visit, void *context);

#endif
