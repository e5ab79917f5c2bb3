/* Large objects. One comes in two steps, so that its zeroing holds up no handshake. */
#ifndef MAYFLY_HEAP_LARGE_H
#define MAYFLY_HEAP_LARGE_H

#include "heap/spans.h"

/* Blocks for `capacity` bytes, of which the first `bytes` are zero; none at the limit. */
struct extent large_take_zeroed(size_t capacity, size_t bytes);
/* The caller is busy, and bills the blocks. */
void *large_publish(struct cell_class *class, unsigned young, struct extent extent, size_t bytes);

/* Whether the object can grow to `bytes` inside its span. */
bool large_fits(const struct block *span, size_t bytes);
/* Does so, unless the limit is reached. May take the heap lock. */
bool large_grow(struct block *span, size_t bytes);

#endif
