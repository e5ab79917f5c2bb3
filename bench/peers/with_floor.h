/* The adapter for the floor, which shows what a workload would take if memory cost nothing. It
 * bumps through warm memory and never frees. The clock stands still while a slab is fetched and
 * warmed, which is exact only with one thread. */
#include "plain_access.h"

#define PEER_FREES false
#define NEW(name) ((name *)bump(sizeof(name)))
#define NEW_DATA bump
#define NEW_POINTERS(count) bump((count) * sizeof(void *))
#define RESIZE(object, old_bytes, bytes) memcpy(bump(bytes), object, old_bytes)
#define FREE(object) ((void)(object))

struct slab {
    char *next, *end;
};
extern _Thread_local struct slab slab;

/* floor.c: replaces the slab with a zeroed one of at least that size. */
void fetch_slab(size_t bytes);

static inline void *bump(size_t bytes)
{
    bytes = (bytes + 15) & ~(size_t)15;
    if (__builtin_expect(bytes > (size_t)(slab.end - slab.next), 0))
        fetch_slab(bytes);
    slab.next += bytes;
    return slab.next - bytes;
}

static inline void peer_start(void)
{
}
