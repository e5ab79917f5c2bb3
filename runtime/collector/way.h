/* The two ways to mark, of which collector/cycle.c calls one: on the fly, behind a barrier, and
 * under plain stores. A process uses one of them for all its cycles. The caller holds the cycle
 * lock. */
#ifndef MAYFLY_COLLECTOR_WAY_H
#define MAYFLY_COLLECTOR_WAY_H

#include "collector/pacer.h"
#include "collector/phase.h"

#include <mayfly.h>

/* What a step returns if it cannot be taken until markers or other threads have acted. */
#define PHASE_BLOCKED ((enum phase)(PHASE_SWEEP + 1))

/* Those that return a phase return the one that comes next. */
struct way {
    /* Returns false if there is no memory. */
    bool (*start)(const struct mf_options *options, unsigned cores);
    enum phase (*begin)(const struct plan *plan);
    /* In any phase between PHASE_IDLE and PHASE_CLEAR. */
    enum phase (*step)(enum phase phase, uint64_t deadline, bool impatient);
    /* After the sweep: reports to the schedule. */
    enum phase (*end)(void);
};

extern const struct way way_on_the_fly, way_plain_stores;

#endif
