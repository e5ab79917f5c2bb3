/* The calls of detail/plain.h with which a program frees objects itself. */
#include "collector/cycle.h"
#include "collector/extensions/finalizers.h"
#include "collector/roots.h"
#include "grey/marker.h"
#include "heap/freed.h"
#include "heap/large.h"
#include "heap/sweep.h"
#include "os/assert.h"
#include "os/memory.h"
#include "threads/thread.h"

#include <mayfly/detail/plain.h>

ALWAYS_INLINE struct mf_object_ describe(size_t object)
{
    const struct block *span = heap_span_at(object);
    const struct layout *layout = span->class->layout;
    return (struct mf_object_){
        .bytes = span->large ? large_size(span) : span->class->bytes,
        .is_plain = layout == &layout_any || layout == &layout_raw,
        .traced = span->pointers,
        .pinned =
            atomic_load_explicit(&span->pins, memory_order_relaxed) && roots_is_pinned(object),
        .has_finalizer =
            atomic_load_explicit(&span->finalizers, memory_order_relaxed) && finalizers_has(object),
    };
}

struct mf_object_ mf_look_up_(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    return object ? describe(object) : (struct mf_object_){0};
}

/* While a cycle waits for a stop, no marker or sweeper is at work either. That stop drops what was
 * freed from the grey set. */
static NOINLINE void free_large(struct block *span)
{
    if (!cycle_try_lock())
        return;
    enum phase phase = cycle_phase();
    if (phase == PHASE_IDLE || (phase == PHASE_STOP && markers_have_left())) {
        allocator_bill(&this_thread.allocator);
        sweep_large_now(span);
    }
    cycle_unlock();
}

/* NULL if the thread is ending, or memory has run out. */
ALWAYS_INLINE struct freed *own_lists(void)
{
    struct allocator *allocator = &this_thread.allocator;
    if (unlikely(!allocator->freed) && !allocator->closed)
        allocator->freed = os_map(sizeof *allocator->freed);
    return allocator->freed;
}

struct mf_object_ mf_free_(void *pointer)
{
    ASSERT(!pointer || !mf_the_heap_.bytes || cycle_has_plain_stores());
    size_t object = heap_object_of((uintptr_t)pointer);
    if (!object)
        return (struct mf_object_){0};
    struct mf_object_ found = describe(object);
    if (unlikely(found.has_finalizer))
        return found;
    if (found.pinned)
        roots_unpin(object);
    if (unlikely(pointer != heap.base + object))
        return found;
    struct block *span = heap_span_at(object);
    thread_enter();
    if (unlikely(span->large))
        free_large(span);
    else if (likely(found.is_plain && own_lists()))
        freed_push(this_thread.allocator.freed, found.traced, object, found.bytes);
    else if (found.traced)
        memset(pointer, 0, found.bytes);
    thread_leave();
    return found;
}

void *mf_reuse_(size_t bytes, bool traced)
{
    if (bytes > LARGEST_CELL || !__atomic_load_n(&mf_the_heap_.bytes, __ATOMIC_ACQUIRE))
        return NULL;
    thread_enter();
    struct freed *lists = own_lists();
    void *cell = likely(lists) ? freed_pop(lists, traced, size_class_of(bytes)) : NULL;
    thread_leave();
    return cell;
}
