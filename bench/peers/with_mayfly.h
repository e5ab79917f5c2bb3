/* The adapter for Mayfly, with its default settings. */
#include <mayfly.h>

#define PEER_FREES false
#define TYPE MF_TYPE
#define NEW(name) mf_new(&name)
#define NEW_DATA mf_alloc_data
#define NEW_POINTERS(count) mf_alloc((count) * sizeof(void *))
#define RESIZE mf_realloc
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
#define ON_FINALIZE(object, run) mf_on_finalize(object, run, NULL)
#define AWAIT_FINALIZERS mf_await_finalizers

static inline void peer_start(void)
{
}
