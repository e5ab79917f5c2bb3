/* Allocation, for the runtime's own objects as well as the program's. */
#ifndef MAYFLY_MUTATOR_ALLOCATE_H
#define MAYFLY_MUTATOR_ALLOCATE_H

#include "heap/layout.h"

/* Profiles and the verifier name the program's call, so the functions between it and these are
 * inline. */
void *allocate_for(const void *caller, struct layout *layout, size_t bytes);
void *allocate_large_for(const void *caller, struct layout *layout, size_t bytes, bool growable);

/* The caller is not busy. Gives NULL and ENOMEM if memory runs out. */
ALWAYS_INLINE void *allocate(struct layout *layout, size_t bytes)
{
    return allocate_for(__builtin_return_address(0), layout, bytes);
}

/* The same, with a span of its own. A `growable` object gets room to grow in place. */
ALWAYS_INLINE void *allocate_large(struct layout *layout, size_t bytes, bool growable)
{
    return allocate_large_for(__builtin_return_address(0), layout, bytes, growable);
}

#endif
