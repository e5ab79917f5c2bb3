/* The adapter for Boehm's collector. It is plain C on <gc.h>, so mayfly-cc builds it too. */
#define GC_THREADS
#include <gc.h>

#include "plain_access.h"

#define PEER_FREES false
#define NEW(name) ((name *)GC_MALLOC(sizeof(name)))
#define NEW_DATA GC_MALLOC_ATOMIC
#define NEW_POINTERS(count) GC_MALLOC((count) * sizeof(void *))
#define RESIZE GC_REALLOC
#define FREE(object) ((void)(object))
#define COLLECT GC_gcollect

static inline void peer_start(void)
{
    /* No workload keeps an interior pointer in the heap. Allowing them would pad each object by a
     * byte, which doubles a 16-byte node. */
    GC_set_all_interior_pointers(0);
    GC_INIT();
}
