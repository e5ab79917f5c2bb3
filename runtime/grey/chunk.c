/* The pool of chunks. Its free list is a stack of indexes whose head counts its changes, so a
 * chunk can be reused at once, with no grace period. */
#include "grey/chunk.h"

#include "os/cpu.h"
#include "os/memory.h"
#include "os/sanitizers.h"

_Static_assert(sizeof(struct chunk) == CHUNK_BYTES, "a chunk is a page");

/* Chunks are numbered from 1. */
static struct {
    struct chunk *chunks;
    _Atomic uint32_t *links;
    uint32_t count;
    _Alignas(CACHE_LINE) _Atomic uint64_t head; /* changes in the upper half, a number below */
    _Atomic uint32_t made;
} pool;

bool chunks_start(size_t most_bytes)
{
    pool.count = (uint32_t)(MIN(most_bytes, GIB) / CHUNK_BYTES);
    pool.chunks = os_reserve((size_t)(pool.count + 1) * CHUNK_BYTES);
    pool.links = os_map((pool.count + 1) * sizeof *pool.links);
    return pool.chunks && pool.links;
}

/* A push's release pairs with the acquire of the pop that takes the chunk. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static bool swap_head(uint64_t *head, uint32_t number)
{
    uint64_t changed = ((*head >> 32) + 1) << 32 | number;
    return atomic_compare_exchange_weak_explicit(&pool.head, head, changed, memory_order_acq_rel,
                                                 memory_order_acquire);
}

static uint32_t link_of(uint32_t number)
{
    return atomic_load_explicit(&pool.links[number], memory_order_relaxed);
}

static uint32_t make_chunk(void)
{
    uint32_t made = atomic_load_explicit(&pool.made, memory_order_relaxed);
    while (made < pool.count && os_commit(&pool.chunks[made + 1], CHUNK_BYTES))
        if (atomic_compare_exchange_strong_explicit(&pool.made, &made, made + 1,
                                                    memory_order_relaxed, memory_order_relaxed))
            return made + 1;
    return 0;
}

struct chunk *chunk_new(void)
{
    uint64_t head = atomic_load_explicit(&pool.head, memory_order_acquire);
    while ((uint32_t)head && !swap_head(&head, link_of((uint32_t)head)))
        continue;
    uint32_t number = (uint32_t)head ? (uint32_t)head : make_chunk();
    if (!number)
        return NULL;
    sanitizers_take(&pool.head);
    pool.chunks[number].count = 0;
    return &pool.chunks[number];
}

void chunk_free(struct chunk *chunk)
{
    uint32_t number = (uint32_t)(chunk - pool.chunks);
    sanitizers_give(&pool.head);
    uint64_t head = atomic_load_explicit(&pool.head, memory_order_relaxed);
    do
        atomic_store_explicit(&pool.links[number], (uint32_t)head, memory_order_relaxed);
    while (!swap_head(&head, number));
}

void chunks_release(void)
{
    uint64_t head = atomic_load_explicit(&pool.head, memory_order_relaxed);
    while (!swap_head(&head, 0))
        continue;
    for (uint32_t number = (uint32_t)head, next; number; number = next) {
        next = link_of(number);
        os_release(&pool.chunks[number], CHUNK_BYTES);
        chunk_free(&pool.chunks[number]);
    }
}
