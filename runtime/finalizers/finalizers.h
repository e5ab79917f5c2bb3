/* Which objects have finalizers. The records lie beside their span, so there is no table to lock or
 * rehash, and a young cycle looks only at the spans of young objects. */
#ifndef MAYFLY_FINALIZERS_FINALIZERS_H
#define MAYFLY_FINALIZERS_FINALIZERS_H

#include "grey/walk.h"

/* At the start, under plain stores: an argument lives even if its object does not. */
void finalizers_make_args_roots(void);

/* Exchanges the object's finalizer. The caller keeps the object and the new argument alive, and is
 * not busy. Returns false if memory runs out. */
bool finalizers_swap(size_t object, struct mf_finalizer *finalizer);

/* 0 if the object has no finalizer. */
uintptr_t finalizers_arg_of(size_t object);
bool finalizers_has(size_t object);

/* ---- With the cycle lock. Each returns true when its pass is over. ---- */

/* Visits the collected arguments of the objects in spans that may hold a condemned one. */
typedef void arg_fn(size_t object, uintptr_t arg);
bool finalizers_visit_some_args(arg_fn *visit, uint64_t deadline);
/* In a full cycle under plain stores: the arguments are roots, as in Boehm's collector. */
bool finalizers_shade_some_args(uint64_t deadline);
/* After marking has ended: resurrects what dead objects with ordered finalizers point to. */
bool finalizers_order_some(uint64_t deadline);
/* Then, with markers kept out: resurrects the objects that are still dead, and queues them. */
bool finalizers_select_some(uint64_t deadline);

/* With the world stopped: the arguments that are roots. */
void finalizers_visit_args(os_range_fn *visit, void *context);

#endif
