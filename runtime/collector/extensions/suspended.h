/* The collector's scans of suspended stacks. For the holder of the baton. */
#ifndef MAYFLY_COLLECTOR_SUSPENDED_H
#define MAYFLY_COLLECTOR_SUSPENDED_H

#include "collector/extensions/walk.h"

void suspended_begin_cycle(bool full);
/* Threads may have switched stacks since the last pass began. */
void suspended_look_again(void);
enum step suspended_shade_some(uint64_t deadline);

/* With the world stopped. */
void suspended_visit(os_range_fn *visit, void *context);

#endif
