/* Paints the spans that hold one object each, and resizes them in place. */
#include "heap/large.h"

#include "heap/trim.h"
#include "heap/written.h"
#include "heap/zero.h"
#include "os/assert.h"
#include "os/memory.h"
#include "os/sanitizers.h"

#include <string.h>

/* The first block's descriptor is full, so this is kept in the second's. */
static _Atomic size_t *size_of(const struct block *span)
{
    return &heap.blocks[span->first + 1].large_bytes;
}

size_t large_size(const struct block *span)
{
    return atomic_load_explicit(size_of(span), memory_order_relaxed);
}

void *large_publish(struct cell_class *class, unsigned young, struct extent extent, size_t bytes,
                    bool growable)
{
    ASSERT(bytes > SMALLEST_LARGE && extent.blocks == large_blocks_for(bytes));
    struct block *span = spans_format(extent, class);
    span->growable = growable;
    atomic_store_explicit(&span->large_bytes, bytes, memory_order_relaxed);
    atomic_store_explicit(size_of(span), bytes, memory_order_relaxed);
    atomic_store_explicit(&span->frontier, 1, memory_order_relaxed);
    span_note_young(span, young);
    /* Pairs with heap_paint_at. */
    __atomic_store_n(&heap.colours[span_offset(span) / GRANULE], (uint8_t)young, __ATOMIC_RELEASE);
    return heap.base + span_offset(span);
}

/* Between cycles the barrier skips slots in blocks that were free, unless they follow a growable
 * object. */
static bool may_take_more_blocks(const struct block *span)
{
    return span->growable || !span->pointers;
}

/* With the heap lock held. Nothing points into the new blocks yet. */
static size_t append_blocks(struct block *span, size_t blocks)
{
    struct extent more = extent_between(span->first + span->blocks, span->first + blocks);
    if (!pages_take_exactly(more))
        return 0;
    for (struct block *block = span + span->blocks; block < span + blocks; block++) {
        block->pointers = span->pointers;
        block->reciprocal = span->reciprocal;
        block->granules = span->granules;
        block->first = span->first;
        block->large = block->sparse = true;
    }
    size_t bytes = (size_t)more.blocks * BLOCK_BYTES;
    sanitizers_reuse(heap.base + (size_t)more.first * BLOCK_BYTES, bytes);
    span->blocks = (uint32_t)blocks;
    written_note_growth(span, more);
    return bytes;
}

bool large_extend(struct block *span, size_t bytes, size_t *billed)
{
    size_t blocks = large_blocks_for(bytes), end = span->first + blocks;
    if (bytes > pages_capacity() || (blocks > span->blocks && !may_take_more_blocks(span)))
        return false;
    if (blocks <= span->blocks && !is_trimmed(span))
        return true;
    if (end > heap_top_block())
        pages_raise_top(end + pages_commit_step());
    heap_lock();
    if (blocks > span->blocks)
        *billed += append_blocks(span, blocks);
    bool fits = blocks <= span->blocks && trim_has_room_for(span);
    heap_unlock();
    return fits;
}

/* Trimming takes the pages past the object's end, which it reads under the heap lock. */
static void raise_end(struct block *span, size_t bytes)
{
    size_t start = span_offset(span); /* a page may be larger than a block */
    bool enters_page = start + bytes > round_up(start + span_object_bytes(span), os_page_bytes());
    if (enters_page) {
        heap_lock();
        trim_take_back_all(span);
    }
    /* Pairs with span_object_bytes, and shows markers the blocks that were added. */
    atomic_store_explicit(&span->large_bytes, bytes, memory_order_release);
    if (enters_page)
        heap_unlock();
}

void large_zero_growth(const struct block *span, size_t bytes)
{
    size_t start = span_offset(span), size = large_size(span), end = span_object_bytes(span);
    ASSERT(size <= end && large_blocks_for(bytes) <= span->blocks);
    if (bytes > size && !span->class->layout->raw) {
        memset(heap.base + start + size, 0, MIN(bytes, end) - size);
        if (bytes > end)
            zero_blocks(start + end, start + round_up(bytes, GRANULE));
    }
}

void large_resize(struct block *span, size_t bytes)
{
    if (bytes > span_object_bytes(span))
        raise_end(span, bytes);
    atomic_store_explicit(size_of(span), bytes, memory_order_relaxed);
}
