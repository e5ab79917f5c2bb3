/* A slow marker that follows all of an object's edges (edges.h). It takes a chain of weak maps'
 * entries or finalizers' arguments of any length in one go, and spares the fast marker a test. For
 * the holder of the baton. */
#ifndef MAYFLY_COLLECTOR_CHASE_H
#define MAYFLY_COLLECTOR_CHASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Marks a condemned object; 0 is none. */
void chase_from(size_t object);
/* Returns true when the chase is over. */
bool chase_some(uint64_t deadline);

/* Whether it may hold grey objects, which are in no grey set. */
bool chase_is_on(void);

#endif
