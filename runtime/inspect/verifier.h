/* The checks that MAYFLY_VERIFY turns on. */
#ifndef MAYFLY_INSPECT_VERIFIER_H
#define MAYFLY_INSPECT_VERIFIER_H

#include "collector/cycle.h"

/* After the collector's start, and before the first allocation. `watched_type` is the name of a
 * type whose writes to watch, or NULL. */
void verifier_start(const char *watched_type);

/* The observer of cycles calls this. */
void verifier_check(enum cycle_point point);

#endif
