/* The adapter for mimalloc, with explicit frees. */
#include <mimalloc.h>

#include "plain_access.h"

#define PEER_FREES true
#define NEW(name) ((name *)mi_malloc(sizeof(name)))
#define NEW_DATA mi_malloc
#define NEW_POINTERS(count) mi_calloc(count, sizeof(void *))
#define RESIZE(object, old_bytes, bytes) mi_realloc(object, bytes)
#define FREE mi_free
#define STRDUP mi_strdup
#define NEW_ALIGNED mi_malloc_aligned

static inline void peer_start(void)
{
}
