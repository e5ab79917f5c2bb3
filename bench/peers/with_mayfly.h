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
#define COLLECT mf_collect

static inline void peer_start(void)
{
}
