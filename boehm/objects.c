/* Boehm's calls on an object that exists, and uncollectable objects, which are pinned ones. */
#include "objects.h"

#include "allocation.h"
#include "finalizers.h"
#include "reserve.h"
#include "stops.h"

#include <string.h>

/* From this size on, the runtime may be able to resize an object without copying it. */
enum { RESIZED_BYTES = 64 * 1024 };

/* Threads that race may lose a count. Boehm's is no more exact, and a locked addition costs as much
 * as the allocation. */
static void count_uncollectable(size_t bytes)
{
    SET(GC_non_gc_bytes, GET(GC_non_gc_bytes) + bytes);
}

void *uncollectable(void *object)
{
    count_uncollectable(mf_pin_new_(object));
    return object;
}

void *GC_malloc_uncollectable(size_t bytes)
{
    return uncollectable(GC_malloc(bytes));
}

void *GC_malloc_atomic_uncollectable(size_t bytes)
{
    return uncollectable(GC_malloc_atomic(bytes));
}

static void release(void *object, struct mf_object_ found)
{
    if (found.has_finalizer)
        finalizers_cancel(object);
    if (found.pinned)
        count_uncollectable(-found.bytes);
}

void GC_free(void *object)
{
    mf_free_(object, release);
}

/* What GC_oom_fn returns is a new object like any other. */
static void *copy_of(void *object, struct mf_object_ old, size_t bytes)
{
    void *copy;
    if (old.is_plain && MAX(old.bytes, bytes) < RESIZED_BYTES)
        copy = old.traced ? GC_malloc(bytes) : GC_malloc_atomic(bytes);
    else if (stop_is_ours || reserve_size_of(object))
        copy = GC_malloc(bytes);
    else if ((copy = allocation_try(&(struct request){.bytes = bytes, .resized = object})))
        return copy;
    else
        copy = allocation_failed(bytes);
    return copy ? memcpy(copy, object, MIN(bytes, old.bytes)) : NULL;
}

/* The object may grow again, and must then find zeros. */
static void clear_tail(char *object, struct mf_object_ old, size_t bytes, size_t end)
{
    if ((old.traced || !old.is_plain) && bytes < end)
        memset(object + bytes, 0, end - bytes);
}

static size_t offset_in(const char *object)
{
    const char *base = mf_base(object);
    return base ? (size_t)(object - base) : 0;
}

void *GC_realloc(void *object, size_t bytes)
{
    if (!object)
        return GC_malloc(bytes);
    if (!bytes) {
        GC_free(object);
        return NULL;
    }
    struct mf_object_ old = mf_look_up_(object);
    if (unlikely(!old.bytes) && !(old.bytes = reserve_size_of(object)))
        die("GC_realloc: %p is not a collected object", object);
    /* A great alignment puts the program's pointer past the start. */
    if (unlikely(old.bytes > RESIZED_BYTES))
        old.bytes -= offset_in(object);
    size_t wanted = padded(bytes);
    if (wanted <= old.bytes && wanted >= old.bytes / 2) {
        clear_tail(object, old, bytes, old.bytes);
        return object;
    }
    void *copy = copy_of(object, old, bytes);
    if (!copy)
        return NULL;
    clear_tail(copy, old, bytes, MIN(wanted, old.bytes));
    if (copy == object) {
        if (old.pinned)
            count_uncollectable(mf_size(object) - old.bytes);
        return object;
    }
    GC_free(object);
    return old.pinned ? uncollectable(copy) : copy;
}

void *GC_base(void *pointer)
{
    return mf_base(pointer);
}

size_t GC_size(const void *object)
{
    size_t bytes = mf_size(object);
    return likely(bytes) ? bytes : reserve_size_of(object);
}

int GC_is_heap_ptr(const void *pointer)
{
    /* Pairs with the store that ends the heap's start. */
    size_t bytes = __atomic_load_n(&mf_the_heap_.bytes, __ATOMIC_ACQUIRE);
    return bytes && (uintptr_t)pointer - mf_the_heap_.base < bytes;
}

void GC_ptr_store_and_dirty(void *slot, const void *value)
{
    *(const void **)slot = value;
}

ALIAS(GC_debug_free, GC_free);
ALIAS(GC_debug_realloc_replacement, GC_realloc);
ALIAS(GC_debug_ptr_store_and_dirty, GC_ptr_store_and_dirty);
