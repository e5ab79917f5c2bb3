/* A slow marker that follows all of an object's edges (edges.h). It takes a chain of weak maps'
 * entries or finalizers' arguments of any length in one go, and spares the fast marker a test. For
 * the holder of the cycle lock. */
#ifndef MAYFLY_WEAK_SLOW_MARKER_H
#define MAYFLY_WEAK_SLOW_MARKER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a condemned object; 0 is none. */
void slow_marker_shade(size_t object);
/* Returns true when nothing is left to mark. */
bool slow_marker_run(uint64_t deadline);

/* Whether it may hold grey objects, which are in no grey set. */
bool slow_marker_has_work(void);

#endif
