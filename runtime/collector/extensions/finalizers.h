/* Which objects have finalizers. The records lie beside their span, so there is no table to lock or
 * rehash, and a young cycle looks only at the spans of young objects. */
#ifndef MAYFLY_COLLECTOR_FINALIZERS_H
#define MAYFLY_COLLECTOR_FINALIZERS_H

#include "collector/extensions/walk.h"

/* Exchanges the object's finalizer, and whether its argument is `tied`: kept alive by some other
 * means while the object is, and no root. The caller keeps the object alive and is not busy.
 * Returns false if memory runs out. */
bool finalizers_swap(size_t object, struct mf_finalizer *finalizer, bool *tied);

bool finalizers_has(size_t object);

/* ---- With the baton. Each returns true when its pass is over. ---- */

/* In a full cycle: the arguments are roots. */
bool finalizers_shade_some_args(uint64_t deadline);
/* After marking has ended: resurrects what dead objects with ordered finalizers point to. */
bool finalizers_order_some(uint64_t deadline);
/* Then, with markers kept out: resurrects the objects that are still dead, and makes them due. */
bool finalizers_select_some(uint64_t deadline);

/* With the world stopped: the arguments that are roots. */
void finalizers_visit_args(os_range_fn *visit, void *context);

#endif
