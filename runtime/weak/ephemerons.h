/* What lives only as long as something else does. A value in a weak map is marked once its entry
 * and its key are, and a finalizer's argument once its object is. All of these calls are for the
 * holder of the cycle lock. */
#ifndef MAYFLY_WEAK_EPHEMERONS_H
#define MAYFLY_WEAK_EPHEMERONS_H

#include "grey/walk.h"

void ephemerons_begin_cycle(void);

/* Something may have been marked since the last pass. */
void ephemerons_look_again(void);

/* Shades values. None is left once a whole pass has found none; that means that all are marked only
 * if the grey set stayed drained throughout. */
enum step ephemerons_shade_some(uint64_t deadline);

/* After marking has ended: removes the entries of dead keys, and returns true when all are gone.
 * Those of dead maps matter only if they `may_be_resurrected`. */
bool ephemerons_clear_some(bool may_be_resurrected, uint64_t deadline);

#endif
