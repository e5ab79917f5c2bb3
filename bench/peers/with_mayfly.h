/* The adapter for Mayfly, with its default settings. The last release uses it too. */
#include <mayfly.h>

#define PEER_FREES false
#define TYPE MF_TYPE
#define NEW(name) mf_new(&name)
#if MF_VERSION_MAJOR == 0 && MF_VERSION_MINOR < 3
#define NEW_DATA mf_alloc_data
#else
#define NEW_DATA mf_alloc_raw
#endif
#define NEW_POINTERS(count) mf_alloc((count) * sizeof(void *))
#define RESIZE(object, old_bytes, bytes) mf_realloc(object, bytes)
#define STORE mf_store
#define LOAD mf_load
#define CAS mf_cas
#define EXCHANGE mf_exchange
#define COPY mf_copy
#define FREE(object) ((void)(object))

#define PEER_IS_MAYFLY
#define STRDUP mf_strdup
#define NEW_ALIGNED mf_alloc_aligned
#define ASSIGN mf_assign
#define QSORT mf_qsort
#define COLLECT mf_collect
#define BASE mf_base
#define SIZE mf_size
#define ADD_ROOTS mf_add_roots
#define REMOVE_ROOTS(start, bytes) mf_remove_roots(start)
#define WEAK_NEW mf_weak_new
#define WEAK_GET mf_weak_get
#define ON_FINALIZE mf_on_finalize
#define AWAIT_FINALIZERS mf_await_finalizers

static inline void peer_start(void)
{
}
