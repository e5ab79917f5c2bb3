/* mf_realloc: resizes an object in place if it can, and otherwise copies it to where it can. */
#include "collector/assist.h"
#include "heap/large.h"
#include "heap/zero.h"
#include "mutator/allocate.h"
#include "mutator/room.h"
#include "os/memory.h"
#include "os/pause.h"
#include "threads/thread.h"
#include "weak/references.h"

#include <string.h>

/* At the limit, this may collect: a copy would need even more room. */
static bool grow_span(struct block *span, size_t bytes)
{
    size_t billed = 0;
    thread_enter();
    size_t more = bytes - span_object_bytes(span);
    bool fits;
    for (struct attempts attempts = {0}; !(fits = large_extend(span, bytes, &billed));)
        if (bytes > pages_capacity() || pages_room() >= more + 2 * BLOCK_BYTES ||
            !make_room(&attempts, span->class, more))
            break;
    if (billed) {
        this_thread.allocator.unbilled += billed;
        assist_pay();
    }
    thread_leave();
    return fits;
}

/* An object that shrinks to less than half is moved, so that the rest can be freed. */
static bool resize_large(struct block *span, size_t bytes)
{
    size_t end = span_object_bytes(span);
    /* A longjmp from a signal handler would lose the heap lock. */
    thread_shield();
    bool fits = bytes <= end ? bytes >= end / 2 : grow_span(span, bytes);
    if (fits) {
        this_thread.is_zeroing = true;
        pause_at(PAUSE_ZEROING);
        large_zero_growth(span, bytes);
        this_thread.is_zeroing = false;
        large_resize(span, bytes);
    }
    thread_unshield();
    return fits;
}

static bool is_nearly(size_t bytes, size_t cell)
{
    return bytes <= cell && bytes >= cell - MAX(cell / 4, GRANULE);
}

/* A cell does not know how much of it was asked for. If the rest is zero, that does not matter. */
static bool fits_cell(const struct cell_class *class, const char *object, size_t bytes)
{
    return is_nearly(bytes, class->bytes) &&
           (class->layout->raw || is_zero(object + bytes, class->bytes - bytes));
}

/* A large object knows its size, so it can shrink step by step with no copy. A big cell that begins
 * to do so becomes one. Classes are at least a sixteenth apart, and large objects get room, so
 * growth takes linear time. */
ALWAYS_INLINE void *allocate_resized(struct layout *layout, size_t bytes, size_t old_bytes)
{
    if (bytes > LARGEST_CELL || (bytes > SMALLEST_LARGE && is_nearly(bytes, old_bytes)))
        return allocate_large(layout, bytes, bytes > old_bytes);
    /* A cell has the alignment that its size has. */
    return allocate(layout, round_up(MAX(bytes, 1), MAX(layout->alignment, 1)));
}

static void copy_object(const struct layout *layout, char *to, const char *from, size_t bytes)
{
    void *(*copy)(void *, const void *, size_t) = layout->traced ? mf_copy : memcpy;
    if (bytes > LARGEST_CELL && !layout->raw)
        copy_into_zeros(to, from, bytes, copy);
    else
        copy(to, from, bytes);
}

/* Returns the start of the object. */
static size_t check_resizable(void *object)
{
    size_t start = heap_object_of((uintptr_t)object);
    if (!start)
        os_die("mf_realloc: %p is not a collected object", object);
    if (heap_span_at(start)->class->layout == &layout_weak)
        os_die("mf_realloc: %p is weak; make a new array, and fill it with mf_weak_set", object);
    size_t skipped = (size_t)((char *)object - (heap.base + start));
    /* Only an alignment beyond a block's hands out a pointer past the start. */
    if (skipped && (uintptr_t)object % (2 * BLOCK_BYTES))
        os_die("mf_realloc: %p points %zu bytes into an object, not to its start", object, skipped);
    return start;
}

void *mf_realloc(void *object, size_t bytes)
{
    if (!object)
        return mf_alloc(bytes);
    size_t start = check_resizable(object);
    size_t skipped = (size_t)((char *)object - (heap.base + start));
    struct block *span = heap_span_at(start);
    if (!skipped &&
        (span->large ? resize_large(span, bytes) : fits_cell(span->class, object, bytes)))
        return object;

    size_t old_bytes = span_usable_bytes(span) - MIN(skipped, span_usable_bytes(span));
    void *copy = allocate_resized(span->class->layout, bytes, old_bytes);
    if (copy)
        copy_object(span->class->layout, copy, object, MIN(bytes, old_bytes));
    mf_keep_alive(object); /* memcpy may hold only its distance from the copy */
    return copy;
}

size_t mf_size(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    return object ? span_usable_bytes(heap_span_at(object)) : 0;
}
