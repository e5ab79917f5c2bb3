/* Weak references are the words of objects of a layout that no marker traces.
 *
 * A store into one shades its target as the barrier would. So an old one has an old target, and a
 * young cycle need look only at those that were born with the objects it condemns. */
#ifndef MAYFLY_WEAK_REFERENCES_H
#define MAYFLY_WEAK_REFERENCES_H

#include "grey/walk.h"

extern struct layout layout_weak;

/* What a reference holds once its target has died. No object is ever there. */
ALWAYS_INLINE uintptr_t weak_tombstone(void)
{
    return (uintptr_t)heap.base;
}

/* After marking has ended: clears the references to the dead, and returns true when all are. Those
 * that are dead themselves matter only if they `may_be_resurrected`. */
bool weak_clear_some(bool may_be_resurrected, uint64_t deadline);

/* The rounds of step 5 that this cycle has had. A thread that keeps reading condemned targets makes
 * each of them fail, so after a few such a read first helps the cycle to its end. */
extern _Atomic unsigned weak_rounds;
enum { TOLERATED_ROUNDS = 3 };

#endif
