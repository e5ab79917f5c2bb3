/* The adapter for Boehm's collector. `mayfly run` runs the same binary. */
#define GC_THREADS
#include <gc.h>

#include "plain_access.h"

#define PEER_FREES false
#define NEW(name) ((name *)GC_MALLOC(sizeof(name)))
#define NEW_DATA GC_MALLOC_ATOMIC
#define NEW_POINTERS(count) GC_MALLOC((count) * sizeof(void *))
#define RESIZE(object, old_bytes, bytes) GC_REALLOC(object, bytes)
#define FREE(object) ((void)(object))

#define STRDUP GC_STRDUP
#define NEW_ALIGNED(bytes, alignment) GC_memalign(alignment, bytes)
#define COLLECT GC_gcollect
#define BASE GC_base
#define SIZE GC_size
#define ADD_ROOTS(start, bytes) GC_add_roots(start, (char *)(start) + (bytes))
#define REMOVE_ROOTS(start, bytes) GC_remove_roots(start, (char *)(start) + (bytes))
#define WEAK_NEW new_weak_link
#define WEAK_GET(weak) GC_call_with_alloc_lock(read_weak_link, weak)
#define ON_FINALIZE(object, run, argument)                                                         \
    GC_REGISTER_FINALIZER_NO_ORDER(object, run, argument, NULL, NULL)
#define AWAIT_FINALIZERS GC_invoke_finalizers

static inline void *new_weak_link(void *target)
{
    void **link = GC_MALLOC_ATOMIC(sizeof *link);
    *link = target;
    GC_general_register_disappearing_link(link, target);
    return link;
}

/* Needs the lock, because links are cleared after the world has been started again. */
static inline void *read_weak_link(void *link)
{
    return *(void **)link;
}

static inline void peer_start(void)
{
    /* No workload keeps an interior pointer in the heap. Allowing them would pad each object by a
     * byte, which doubles a 16-byte node. */
    GC_set_all_interior_pointers(0);
    GC_INIT();
}
