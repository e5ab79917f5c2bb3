/* The out-of-line paths of allocation. */
#include "mutator/allocate.h"

#include "collector/assist.h"
#include "collector/coordinator.h"
#include "collector/upkeep.h"
#include "grey/shade.h"
#include "heap/large.h"
#include "heap/zero.h"
#include "mutator/relax.h"
#include "mutator/room.h"
#include "mutator/start.h"
#include "os/memory.h"
#include "os/watch.h"
#include "os/wipe.h"
#include "threads/thread.h"

#include <errno.h>
#include <string.h>

/* An object that may grow gets this many times its size in address space. */
enum { ROOM_TO_GROW = 4 };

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

/* The last step of each slow path. */
ALWAYS_INLINE void *hand_out(const void *caller, void *object, size_t bytes)
{
    if (unlikely(!object))
        return out_of_memory(bytes);
    return sampling_is_on() ? sampling_report(&this_thread.allocator.sampler, object, bytes, caller)
                            : object;
}

static NOINLINE void *pay_and_refill(const void *caller, struct cell_class *class)
{
    struct allocator *allocator = &this_thread.allocator;
    if (sampling_is_on())
        os_watch_admit_thread();
    thread_enter();
    /* First, so that a cycle that starts here neither keeps the new object nor wastes its run. */
    if (unlikely(is_time_to_pay(allocator))) {
        assist_pay();
        /* A thread with this count low gets no runs, and so comes here for each object. */
        if (runtime.options.torture)
            allocator->cells_taken = 0;
    }
    void *cell = allocator_refill(allocator, class);
    if (unlikely(!cell))
        cell = refill_with_effort(class);
    /* Only a thread that allocates much, so that a small program sees every store shade. */
    if (likely(cell) && allocator->unbilled >= runtime.bill_bytes / 4)
        relax_barrier(class, cell);
    thread_leave();
    return hand_out(caller, cell, class->bytes);
}

static NOINLINE void *wipe_and_refill(const void *caller, struct cell_class *class)
{
    os_wipe_stack();
    return pay_and_refill(caller, class);
}

/* Slow paths leave pointers below the program's frames, and one old pointer into a list can keep
 * all that has passed through it since. So that stack is wiped whenever the thread pays. Each step
 * is a tail call, so the frames in which the thread answers lie on what was wiped. */
ALWAYS_INLINE void *refill(const void *caller, struct cell_class *class)
{
    return unlikely(is_time_to_pay(&this_thread.allocator)) ? wipe_and_refill(caller, class)
                                                            : pay_and_refill(caller, class);
}

static NOINLINE struct cell_class *first_use(struct layout *layout, size_t bytes)
{
    runtime_start();
    thread_enter();
    struct cell_class *class = layout_make_class(layout, size_class_of(bytes));
    thread_leave();
    return class;
}

ALWAYS_INLINE struct cell_class *class_for(struct layout *layout, size_t bytes)
{
    struct cell_class *class = layout_class(layout, bytes);
    return likely(class) ? class : first_use(layout, bytes);
}

/* Collects as needed. The thread is busy. */
static struct extent take_blocks(const struct cell_class *class, size_t bytes, bool growable)
{
    size_t blocks = large_blocks_for(bytes), room = growable ? ROOM_TO_GROW * blocks : blocks;
    bool zeroed_ahead =
        blocks >= SLOW_TO_ZERO && !growable && !class->layout->raw && upkeep_can_zero_ahead();
    struct extent extent = growable ? (struct extent){0, 0} : stock_take(os_shard(), blocks, true);
    for (struct attempts attempts = {0};
         !extent.blocks && !(extent = pages_take_large(blocks, room, zeroed_ahead)).blocks &&
         make_room(&attempts, class, bytes);)
        continue;
    if (extent.blocks && !growable)
        upkeep_expect_buffer(blocks * BLOCK_BYTES);
    coordinator_prepare_pages();
    return extent;
}

/* The thread stops being busy meanwhile, so that it holds up no handshake and no stop. */
static void clear_blocks(struct extent extent, size_t zeroed_bytes)
{
    size_t start = (size_t)extent.first * BLOCK_BYTES;
    thread_leave();
    sanitizers_reuse(heap.base + start, (size_t)extent.blocks * BLOCK_BYTES);
    this_thread.is_zeroing = true;
    pause_at(PAUSE_ZEROING);
    zero_blocks(start, start + round_up(zeroed_bytes, GRANULE));
    this_thread.is_zeroing = false;
    thread_enter();
}

NOINLINE void *allocate_large_for(const void *caller, struct layout *layout, size_t bytes,
                                  bool growable)
{
    struct allocator *allocator = &this_thread.allocator;
    struct cell_class *class = class_for(layout, LARGEST_CELL + 1);
    if (!class || bytes > pages_capacity())
        return out_of_memory(bytes);
    thread_enter();
    size_t billed = round_up(bytes, BLOCK_BYTES);
    /* A longjmp from a signal handler would lose the bill or the blocks. */
    thread_shield();
    allocator->unbilled += allocator_spend_credit(allocator, billed);
    assist_pay();
    struct extent extent = take_blocks(class, bytes, growable);
    void *object = NULL;
    if (extent.blocks) {
        clear_blocks(extent, layout->raw ? 0 : bytes);
        object = large_publish(class, allocator->young, extent, bytes, growable);
    } else {
        allocator->unbilled -= billed;
        allocator_bill(allocator);
    }
    thread_unshield();
    thread_leave();
    return hand_out(caller, object, bytes);
}

void *allocate_for(const void *caller, struct layout *layout, size_t bytes)
{
    struct cell_class *class = class_for(layout, bytes);
    if (unlikely(!class))
        return out_of_memory(bytes);
    if (unlikely(!class->bytes))
        return allocate_large_for(caller, layout, bytes, false);
    void *cell;
    return allocator_bump(class, &cell) ? cell : refill(caller, class);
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
        type->bytes - 1 < LARGEST_CELL) {
        const struct cell_class *class = layout_class(layout_of_type(type), type->bytes);
        size_t run = atomic_load(&class->run);
        /* The inline path rounds a size only to granules. */
        if (run && class->bytes == round_up(type->bytes, GRANULE))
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
ALWAYS_INLINE void *allocate_aligned(struct layout *layout, size_t bytes, size_t alignment)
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
    void *copy;
    if (bytes > MF_INLINE_BYTES_ ||
        !mf_bump_(mf_run_offset_(MF_DATA_RUNS_, bytes), round_up(bytes, GRANULE), &copy))
        copy = allocate(&layout_data, bytes);
    if (copy)
        memcpy(copy, text, bytes);
    mf_keep_alive(text); /* memcpy may hold only its distance from the copy */
    return copy;
}

void *mf_base(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    return object ? heap.base + object : NULL;
}
