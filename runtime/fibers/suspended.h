/* The collector's scans of suspended stacks. For the holder of the cycle lock. */
#ifndef MAYFLY_FIBERS_SUSPENDED_H
#define MAYFLY_FIBERS_SUSPENDED_H

#include "grey/walk.h"

void suspended_begin_cycle(bool full);
/* Threads may have switched stacks since the last pass began. */
void suspended_look_again(void);
enum step suspended_shade_some(uint64_t deadline);

/* What this cycle has read of deep stacks that had run, and in a full cycle's pass over all. */
struct suspended_bytes {
    size_t that_ran, of_all;
};
struct suspended_bytes suspended_bytes_read(void);

/* The child has no list of the stacks that have run, and a cycle may be going on that needs it. */
void suspended_scan_all_after_fork(void);

/* With the world stopped: visits all but those found dead, and leaves the cycle's state alone. */
void suspended_inspect(os_range_fn *visit, void *context);

/* In a stop that marks: visits all but the weak ones. */
void suspended_visit(os_range_fn *visit, void *context);

/* Then, as often as needed: visits the weak ones whose objects marking has reached since, and
 * returns whether there were any. A stack holds its own start, which is just past another object,
 * so such words must not count here. */
bool suspended_visit_reached(os_range_fn *visit, void *context);
/* The same while dead objects are resurrected, with or without a stop: shades from them. */
bool suspended_shade_resurrected(void);
/* With the cycle lock, between the last stop and the sweep: forgets the weak stacks that are
 * dead. */
void suspended_remove_dead(void);

#endif
