/* The invariant: no black object points to a white one, and no newborn to a condemned one. */
#ifndef MAYFLY_INSPECT_INVARIANT_H
#define MAYFLY_INSPECT_INVARIANT_H

#include <stddef.h>

/* Both are offsets into the heap. */
typedef void violation_fn(size_t slot, size_t target, void *context);

/* With the world stopped: visits each word that breaks it. */
void invariant_check(violation_fn *visit, void *context);
/* Just before the sweep: each word of a surviving weak reference or weak map that would dangle. */
void invariant_check_weak(violation_fn *visit, void *context);

#endif
