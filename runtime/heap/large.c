/* Takes, zeroes and paints the spans that hold one object each. */
#include "heap/large.h"

#include "heap/trim.h"
#include "os/memory.h"
#include "os/sanitizers.h"

#include <string.h>

struct extent large_take_zeroed(size_t capacity, size_t bytes)
{
    size_t blocks = round_up(capacity, BLOCK_BYTES) / BLOCK_BYTES;
    heap_lock();
    struct extent extent = pages_take(blocks, blocks);
    heap_unlock();
    char *start = heap.base + (size_t)extent.first * BLOCK_BYTES;
    sanitizers_reuse(start, (size_t)extent.blocks * BLOCK_BYTES);
    bytes = MIN(round_up(bytes, GRANULE), (size_t)extent.blocks * BLOCK_BYTES);
    for (size_t at = 0; at < bytes; at += BLOCK_BYTES)
        if (wear_of(&heap.blocks[extent.first + at / BLOCK_BYTES]) != PRISTINE)
            memset(start + at, 0, MIN(bytes - at, BLOCK_BYTES));
    return extent;
}

void *large_publish(struct cell_class *class, unsigned young, struct extent extent, size_t bytes)
{
    struct block *span = spans_format(extent, class);
    atomic_store_explicit(&span->large_bytes, bytes, memory_order_relaxed);
    atomic_store_explicit(&span->frontier, 1, memory_order_relaxed);
    heap_lock();
    spans_touch(span, young);
    heap_unlock();
    /* Pairs with heap_paint_at. */
    __atomic_store_n(&heap.colours[span_offset(span) / GRANULE], (uint8_t)young, __ATOMIC_RELEASE);
    return heap.base + span_offset(span);
}

bool large_fits(const struct block *span, size_t bytes)
{
    return bytes >= span_object_bytes(span) && bytes <= (size_t)span->blocks * BLOCK_BYTES;
}

bool large_grow(struct block *span, size_t bytes)
{
    size_t old_bytes = span_object_bytes(span);
    bool enters_page = bytes > round_up(old_bytes, os_page_bytes());
    if (enters_page && !trim_suspend(span, bytes))
        return false;
    memset(heap.base + span_offset(span) + old_bytes, 0, round_up(bytes, GRANULE) - old_bytes);
    atomic_store_explicit(&span->large_bytes, bytes, memory_order_relaxed);
    if (enters_page)
        trim_resume(span);
    return true;
}
