/* The calls of detail/plain.h with which a program frees objects itself. */
#include "collector/cycle.h"
#include "collector/roots.h"
#include "collector/schedule.h"
#include "finalizers/finalizers.h"
#include "grey/marker.h"
#include "heap/freed.h"
#include "heap/large.h"
#include "heap/sweep.h"
#include "os/assert.h"
#include "threads/thread.h"

#include <mayfly/detail/plain.h>
#include <string.h>

ALWAYS_INLINE struct mf_object_ describe_span(const struct block *span)
{
    const struct layout *layout = span->class->layout;
    return (struct mf_object_){
        .bytes = span_usable_bytes(span),
        .is_plain = layout == &layout_any || layout == &layout_raw,
        .traced = span->pointers,
    };
}

ALWAYS_INLINE struct mf_object_ describe(size_t object)
{
    const struct block *span = heap_span_at(object);
    struct mf_object_ found = describe_span(span);
    _Atomic uint32_t *pins = roots_pin_count(object);
    found.pinned = pins && atomic_load_explicit(pins, memory_order_relaxed);
    found.has_finalizer =
        atomic_load_explicit(&span->finalizers, memory_order_relaxed) && finalizers_has(object);
    return found;
}

ALWAYS_INLINE bool has_pins_or_finalizers(const struct block *span)
{
    return atomic_load_explicit(&span->pins, memory_order_relaxed) ||
           atomic_load_explicit(&span->finalizers, memory_order_relaxed);
}

struct mf_object_ mf_look_up_(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    if (!object)
        return (struct mf_object_){0};
    /* Found from the pointer, so that it need not wait for the division that gives the object. */
    const struct block *span = heap_span_at(heap_offset_of((uintptr_t)pointer));
    return unlikely(has_pins_or_finalizers(span)) ? describe(object) : describe_span(span);
}

/* A profile drops samples only at a sweep, and would count the next object there twice. */
static bool must_wait_for_sweep(void)
{
    return atomic_load_explicit(&sampling.period, memory_order_relaxed) && !schedule_is_disabled();
}

/* While a cycle waits for a stop, no marker or sweeper is at work either. That stop drops what was
 * freed from the grey set. */
static NOINLINE void free_large(struct block *span)
{
    if (must_wait_for_sweep() || !cycle_try_lock())
        return;
    enum phase phase = cycle_phase();
    if (phase == PHASE_IDLE || (phase == PHASE_STOP && markers_have_left())) {
        allocator_credit(&this_thread.allocator, sweep_large_now(span));
    }
    cycle_unlock();
}

/* The thread is busy. NULL if it is ending, or memory has run out. */
static struct mf_freed_ *open_lists(void)
{
    struct allocator *allocator = &this_thread.allocator;
    return allocator->closed ? NULL : freed_open(&allocator->freed);
}

ALWAYS_INLINE void push(struct mf_freed_ *freed, struct mf_freed_list_ *list, mf_word_ *cell,
                        size_t bytes)
{
    *cell = -(uintptr_t)list->first;
    list->first = cell;
    list->bytes += (ptrdiff_t)bytes;
    freed->turnover.freed += bytes;
}

static void free_cell(struct mf_freed_ *freed, void *cell, struct mf_object_ found)
{
    unsigned size_class = size_class_of(found.bytes);
    struct mf_freed_list_ *list = &freed->lists[found.traced][size_class];
    /* A cell that is freed twice in a row would be handed out for ever. */
    if (list->first == cell)
        return;
    if (list->bytes >= FREED_BATCH_BYTES)
        freed_share(freed, found.traced, size_class);
    if (found.traced)
        memset(cell, 0, found.bytes);
    push(freed, list, cell, found.bytes);
}

/* The object has no pin or finalizer. */
static NOINLINE void free_slowly(void *pointer)
{
    ASSERT(cycle_has_plain_stores());
    /* A thread that is busy is in a hook, and leaves the object to the collector. */
    if (pointer != mf_base(pointer) || this_thread.busy)
        return;
    struct block *span = heap_span_at(heap_offset_of((uintptr_t)pointer));
    struct mf_object_ found = describe_span(span);
    thread_enter();
    struct mf_freed_ *freed = open_lists();
    if (freed && (span->large || !found.is_plain))
        freed->turnover.freed += found.bytes;
    if (span->large)
        free_large(span);
    else if (freed && found.is_plain)
        free_cell(freed, pointer, found);
    else if (found.traced)
        memset(pointer, 0, found.bytes);
    thread_leave();
}

/* The list for a small cell of mf_alloc or mf_alloc_raw, or else NULL. Its span is one block. */
ALWAYS_INLINE struct mf_freed_list_ *quick_list(struct mf_freed_ *freed, const struct block *block)
{
    if (!freed || !block->class || block->large)
        return NULL;
    size_t granules = block->granules;
    size_t runs = atomic_load_explicit(&block->class->run, memory_order_relaxed) - granules;
    bool is_inline = granules <= INLINE_CLASSES && (runs == MF_ANY_RUNS_ || runs == MF_RAW_RUNS_);
    return is_inline ? &freed->lists[runs == MF_ANY_RUNS_][granules] : NULL;
}

ALWAYS_INLINE void free_unattached(void *object, const struct block *block)
{
    struct mf_freed_ *freed = mf_this_thread_.freed;
    struct mf_freed_list_ *list = quick_list(freed, block);
    if (unlikely(!list || list->bytes >= FREED_BATCH_BYTES || list->first == object ||
                 !freed->is_open)) {
        free_slowly(object);
        return;
    }
    size_t bytes = (size_t)block->granules * GRANULE;
    for (size_t at = 0, end = block->pointers ? bytes : 0; at < end; at += GRANULE) {
        *(byte_vector *)((char *)object + at) = (byte_vector){0};
        __asm__(""); /* or the compiler calls memset, and needs a frame */
    }
    push(freed, list, object, bytes);
    mf_keep_alive(object);
}

static NOINLINE void detach_and_free(void *pointer, mf_release_fn_ *release)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    if (!object)
        return;
    struct mf_object_ found = describe(object);
    if (found.pinned || found.has_finalizer)
        release(pointer, found);
    if (found.pinned)
        atomic_store_explicit(roots_pin_count(object), 0, memory_order_relaxed);
    if (pointer == heap.base + object)
        free_unattached(pointer, heap_block_at(object));
}

void mf_free_(void *object, mf_release_fn_ *release)
{
    /* The top is 0 until the heap exists. */
    size_t top = heap_top();
    size_t offset = top ? (uintptr_t)object - (uintptr_t)heap.base : 0;
    if (unlikely(offset >= top))
        return;
    const struct block *block = heap_block_at(offset);
    if (unlikely(!block->class || has_pins_or_finalizers(block)))
        detach_and_free(object, release);
    else
        free_unattached(object, block);
}

/* Pins an object that no other thread has seen. That needs no fence, since under plain stores only
 * a stop changes what the colours mean. */
size_t mf_pin_new_(void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    if (!object)
        return 0;
    _Atomic uint32_t *count = roots_pin_count(object);
    if (likely(count) && heap_paint_at(object) & black_in(marking_word()))
        atomic_store_explicit(count, 1, memory_order_relaxed);
    else
        mf_pin(pointer);
    mf_keep_alive(pointer);
    return describe_span(heap_span_at(object)).bytes;
}

static NOINLINE void *reuse_shared(bool traced, unsigned size_class, size_t bytes)
{
    thread_enter();
    struct mf_freed_ *freed = open_lists();
    if (freed)
        freed_take_shared(freed, traced, size_class);
    thread_leave();
    return mf_take_freed_(traced, size_class, bytes);
}

void *mf_reuse_(size_t bytes, bool traced)
{
    const struct cell_class *class = layout_class(traced ? &layout_any : &layout_raw, bytes);
    if (!class || !class->bytes)
        return NULL;
    unsigned size_class = size_class_of(bytes);
    void *cell = mf_take_freed_(traced, size_class, class->bytes);
    return cell || !freed_has_shared(traced, size_class)
               ? cell
               : reuse_shared(traced, size_class, class->bytes);
}
