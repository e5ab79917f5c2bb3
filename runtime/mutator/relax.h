/* Between cycles, a store into a young object or a remembered slot needs no barrier: whatever it
 * stores is black or young, and the next cycle scans the slot. Step 2 ends that before there is a
 * newborn. */
#ifndef MAYFLY_MUTATOR_RELAX_H
#define MAYFLY_MUTATOR_RELAX_H

#include "heap/layout.h"

/* Lets the thread's inline barrier skip such stores, if no cycle is running. The thread is busy and
 * has just claimed `cell`. Not for a signal handler: an inline barrier that it interrupted could
 * see half of each window. */
void relax_barrier(const struct cell_class *class, const char *cell);

#endif
