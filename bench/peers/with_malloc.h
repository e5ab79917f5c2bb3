/* The adapter for the C library's malloc, with explicit frees. */
#include <stdlib.h>

#include "plain_access.h"

#define PEER_FREES true
#define NEW(name) ((name *)malloc(sizeof(name)))
#define NEW_DATA malloc
#define NEW_POINTERS(count) calloc(count, sizeof(void *))
#define RESIZE(object, old_bytes, bytes) realloc(object, bytes)
#define FREE free
#define STRDUP strdup
#define NEW_ALIGNED(bytes, alignment) aligned_alloc(alignment, bytes)

static inline void peer_start(void)
{
}
