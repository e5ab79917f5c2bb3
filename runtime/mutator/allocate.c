/* The out-of-line paths of allocation. */
#include "mutator/allocate.h"

#include "collector/assist.h"
#include "collector/extensions/weak.h"
#include "collector/schedule.h"
#include "heap/large.h"
#include "mutator/relax.h"
#include "mutator/room.h"
#include "mutator/start.h"
#include "os/memory.h"
#include "threads/thread.h"

#include <errno.h>
#include <string.h>

#define KEPT_BESIDE_LARGE (32 * MIB)

static NOINLINE void *out_of_memory(size_t bytes)
{
    if (runtime.options.on_out_of_memory)
        runtime.options.on_out_of_memory(bytes);
    errno = ENOMEM;
    return NULL;
}

/* Between cycles, paying only adds to a total that all threads share, so it is done less often. */
ALWAYS_INLINE bool is_time_to_pay(const struct allocator *allocator)
{
    return allocator->unbilled >= runtime.bill_bytes &&
           (allocator->unbilled >= 3 * runtime.bill_bytes || condemned_in(marking_word()));
}

static NOINLINE void *refill_at_limit(struct cell_class *class)
{
    void *cell = NULL;
    for (struct attempts attempts = {0}; !cell && !(cell = borrow_cell(class));) {
        if (!make_room(&attempts, class, class->bytes))
            break;
        cell = allocator_refill(&this_thread.allocator, class);
    }
    return cell;
}

static NOINLINE void *refill(struct cell_class *class)
{
    struct allocator *allocator = &this_thread.allocator;
    thread_enter();
    /* First, so that a cycle that starts here neither keeps the new object nor wastes its run. */
    if (unlikely(is_time_to_pay(allocator))) {
        assist_pay();
        /* The thread then never earns runs, and comes here for each object. */
        if (runtime.options.torture)
            allocator->cells_taken = 0;
    }
    void *cell = allocator_refill(allocator, class);
    if (unlikely(!cell))
        cell = refill_at_limit(class);
    /* Only a thread that allocates much, so that a small program sees every store shade. */
    if (likely(cell) && allocator->unbilled >= runtime.bill_bytes / 4)
        relax_barrier(class, cell);
    thread_leave();
    return likely(cell) ? cell : out_of_memory(class->bytes);
}

/* Buffers of changing sizes may each miss the free blocks that the last one left in memory. */
static void release_surplus(void)
{
    size_t needed = MAX(pages_taken_bytes() + pages_taken_bytes() / 8, schedule_history().ceiling);
    while (pages_release_some(needed + KEPT_BESIDE_LARGE))
        continue;
}

/* The object can grow in place to `room`, if there is that much to be had at once. */
static NOINLINE void *allocate_large(struct cell_class *class, size_t bytes, size_t room)
{
    struct allocator *allocator = &this_thread.allocator;
    if (bytes > pages_capacity())
        return out_of_memory(bytes);
    size_t zeroed = class->layout->raw ? 0 : bytes;
    size_t billed = round_up(bytes, BLOCK_BYTES);
    thread_enter();
    /* A longjmp from a signal handler would lose the bill, the extent or the heap lock. */
    thread_shield();
    allocator->unbilled += billed;
    assist_pay();
    struct extent extent;
    struct attempts attempts = {0};
    do {
        thread_leave();
        extent = large_take_zeroed(room, zeroed);
        if (!extent.blocks && room > bytes)
            extent = large_take_zeroed(bytes, zeroed);
        thread_enter();
    } while (!extent.blocks && make_room(&attempts, class, bytes));
    void *object = extent.blocks ? large_publish(class, allocator->young, extent, bytes) : NULL;
    allocator->unbilled += (size_t)extent.blocks * BLOCK_BYTES - billed;
    allocator_bill(allocator);
    release_surplus();
    thread_unshield();
    thread_leave();
    return object ? object : out_of_memory(bytes);
}

static NOINLINE struct cell_class *first_use(struct layout *layout, size_t bytes)
{
    runtime_start();
    thread_enter();
    struct cell_class *class = layout_make_class(layout, size_class_of(bytes));
    thread_leave();
    return class;
}

ALWAYS_INLINE void *allocate_with_room(struct layout *layout, size_t bytes, size_t room)
{
    struct cell_class *class = layout_class(layout, bytes);
    if (unlikely(!class) && !(class = first_use(layout, bytes)))
        return out_of_memory(bytes);
    if (unlikely(!class->bytes))
        return allocate_large(class, bytes, room);
    void *cell;
    return allocator_bump(class, &cell) ? cell : refill(class);
}

void *allocate(struct layout *layout, size_t bytes)
{
    return allocate_with_room(layout, bytes, bytes);
}

static NOINLINE struct layout *learn_type(const struct mf_type *type)
{
    runtime_start();
    thread_enter();
    struct layout *layout = layout_learn_type(type);
    thread_leave();
    return layout;
}

ALWAYS_INLINE void *allocate_typed(const struct mf_type *type, size_t bytes)
{
    struct layout *layout = layout_of_type(type);
    if (unlikely(!layout) && !(layout = learn_type(type)))
        return out_of_memory(bytes);
    return allocate(layout, bytes);
}

void *mf_new_slow_(const struct mf_type *type)
{
    void *object = allocate_typed(type, type->bytes);
    if (unlikely(!__atomic_load_n(&type->run, __ATOMIC_RELAXED)) && object &&
        type->bytes - 1 < MF_INLINE_BYTES_) {
        size_t run = atomic_load(&layout_class(layout_of_type(type), type->bytes)->run);
        if (run)
            __atomic_store_n((size_t *)&type->run, run * sizeof(struct mf_run_), __ATOMIC_RELAXED);
    }
    return object;
}

void *mf_alloc_slow_(size_t bytes)
{
    return allocate(&layout_any, bytes);
}

void *mf_alloc_data_slow_(size_t bytes)
{
    return allocate(&layout_data, bytes);
}

void *mf_alloc_raw_slow_(size_t bytes)
{
    return allocate(&layout_raw, bytes);
}

void *(mf_new)(const struct mf_type *type)
{
    return mf_new(type);
}

void *(mf_alloc)(size_t bytes)
{
    return mf_alloc(bytes);
}

void *(mf_alloc_data)(size_t bytes)
{
    return mf_alloc_data(bytes);
}

void *(mf_alloc_raw)(size_t bytes)
{
    return mf_alloc_raw(bytes);
}

/* SIZE_MAX, which no heap can give, if the result does not fit. */
static size_t array_bytes(size_t head, size_t count, size_t element, size_t alignment)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, element, &bytes) ||
        __builtin_add_overflow(bytes, head + alignment - 1, &bytes))
        return SIZE_MAX;
    return round_down(bytes, alignment);
}

void *(mf_new_array)(const struct mf_type *type, size_t count)
{
    if (unlikely(type->tail_bytes || (type->bytes % WORD && type->fields->name)) && count > 1)
        os_die("mf_new_array: %s %s", type->name,
               type->tail_bytes ? "has a flexible array; use mf_new_flex"
                                : "is packed, so the pointers of an array would not be aligned");
    return allocate_typed(type, array_bytes(0, MAX(count, 1), type->bytes, 1));
}

void *(mf_new_flex)(const struct mf_type *type, size_t count)
{
    if (unlikely(!type->tail_bytes))
        os_die("mf_new_flex: %s has no flexible array; define it with MF_FLEX_TYPE", type->name);
    size_t bytes = array_bytes(type->tail_offset, count, type->tail_bytes, type->alignment);
    return allocate_typed(type, MAX(bytes, type->bytes));
}

/* A span starts at a block, so a cell whose size is a multiple of the alignment has it. */
static void *allocate_aligned(struct layout *layout, size_t bytes, size_t alignment)
{
    if (!alignment || alignment & (alignment - 1)) {
        errno = EINVAL;
        return NULL;
    }
    if (alignment <= BLOCK_BYTES)
        return allocate(layout, array_bytes(0, 1, MAX(bytes, 1), alignment));
    void *object = allocate(layout, array_bytes(alignment, 1, bytes, 1));
    return (void *)round_up((uintptr_t)object, alignment);
}

void *mf_alloc_aligned(size_t bytes, size_t alignment)
{
    return allocate_aligned(&layout_any, bytes, alignment);
}

void *mf_alloc_data_aligned(size_t bytes, size_t alignment)
{
    return allocate_aligned(&layout_data, bytes, alignment);
}

char *mf_strdup(const char *text)
{
    size_t bytes = strlen(text) + 1;
    char *copy = mf_alloc_data(bytes);
    return copy ? memcpy(copy, text, bytes) : NULL;
}

static bool is_zero(const char *start, size_t bytes)
{
    return !bytes || (!*start && memcmp(start, start + 1, bytes - 1) == 0);
}

static bool grow_large(struct block *span, size_t bytes)
{
    struct attempts attempts = {0};
    bool grown, may_retry = true;
    thread_shield();
    while (may_retry && !(grown = large_grow(span, bytes))) {
        thread_enter();
        may_retry = make_room(&attempts, span->class, bytes - span_object_bytes(span));
        thread_leave();
    }
    thread_unshield();
    return grown;
}

/* A cell does not know how much of it was asked for. If the rest is zero, that does not matter. */
static bool resize_in_place(struct block *span, const char *object, size_t bytes)
{
    if (span->large)
        return large_fits(span, bytes) && grow_large(span, bytes);
    size_t cell = span->class->bytes;
    return bytes <= cell && bytes >= cell - MAX(cell / 4, GRANULE) &&
           (span->class->layout->raw || is_zero(object + bytes, cell - bytes));
}

void *mf_realloc(void *object, size_t bytes)
{
    if (!object)
        return mf_alloc(bytes);
    size_t start = heap_object_of((uintptr_t)object);
    if (!start)
        os_die("mf_realloc: %p is not a collected object", object);
    struct block *span = heap_span_at(start);
    if (span->class->layout == &layout_weak)
        os_die("mf_realloc: %p is weak; make a new array, and fill it with mf_weak_set", object);
    size_t skipped = (size_t)((char *)object - (heap.base + start));
    /* Only an alignment beyond a block's hands out a pointer past the start. */
    if (skipped && (uintptr_t)object % (2 * BLOCK_BYTES))
        os_die("mf_realloc: %p points %zu bytes into an object, not to its start", object, skipped);
    if (!skipped && resize_in_place(span, object, bytes))
        return object;

    /* Classes are at least a sixteenth apart, and large objects get room: growth takes linear time.
     */
    size_t old_bytes = span_object_bytes(span) - skipped;
    size_t room = bytes > old_bytes ? MAX(bytes, old_bytes + old_bytes / 2) : bytes;
    void *copy = allocate_with_room(span->class->layout, bytes, room);
    if (copy && span->pointers)
        mf_copy(copy, object, MIN(bytes, old_bytes));
    else if (copy)
        memcpy(copy, object, MIN(bytes, old_bytes));
    mf_keep_alive(object); /* memcpy may hold only its distance from the copy */
    return copy;
}

void *mf_base(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    return object ? heap.base + object : NULL;
}

size_t mf_size(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    return object ? span_object_bytes(heap_span_at(object)) : 0;
}
