/* Large objects, which have a span each. */
#ifndef MAYFLY_HEAP_LARGE_H
#define MAYFLY_HEAP_LARGE_H

#include "heap/spans.h"

/* A large object has more bytes than this, so that its span has a second block. */
enum { SMALLEST_LARGE = BLOCK_BYTES };

ALWAYS_INLINE size_t large_blocks_for(size_t bytes)
{
    return (bytes + BLOCK_BYTES - 1) / BLOCK_BYTES;
}

/* Makes an object of blocks from pages_take_large, which are zeroed as its layout needs. The caller
 * is busy, and bills the blocks. */
void *large_publish(struct cell_class *class, unsigned young, struct extent extent, size_t bytes,
                    bool growable);

/* The size that the program last asked for. After shrinking, that is less than span_object_bytes:
 * the rest stays intact and traced, for whoever still uses the old size. */
size_t large_size(const struct block *span);

/* The size of the span's objects as the program is told it, be they large or small. */
ALWAYS_INLINE size_t span_usable_bytes(const struct block *span)
{
    return span->large ? large_size(span) : (size_t)span->granules * GRANULE;
}

/* Makes the span long enough for `bytes`, if the blocks that follow it are free and the limit
 * allows. Adds the bytes of the blocks that it took to `*billed`. */
bool large_extend(struct block *span, size_t bytes, size_t *billed);
/* These give the object a size that fits its span, in this order. The first takes no lock. */
void large_zero_growth(const struct block *span, size_t bytes);
void large_resize(struct block *span, size_t bytes);

#endif
