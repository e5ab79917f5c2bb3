/* Allocation, for the runtime's own objects as well as the program's. */
#ifndef MAYFLY_MUTATOR_ALLOCATE_H
#define MAYFLY_MUTATOR_ALLOCATE_H

#include "heap/layout.h"

/* The caller is not busy. Gives NULL and ENOMEM if memory runs out. */
void *allocate(struct layout *layout, size_t bytes);
/* The same, with a span of its own. A `growable` object gets room to grow in place. */
void *allocate_large(struct layout *layout, size_t bytes, bool growable);

#endif
