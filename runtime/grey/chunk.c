/* The pool of chunks. Each shard's free list is a stack of indexes whose head counts its changes,
 * so a chunk can be reused at once, with no grace period. */
#include "grey/chunk.h"

#include "os/assert.h"
#include "os/cpu.h"
#include "os/memory.h"
#include "os/sanitizers.h"

_Static_assert(sizeof(struct chunk) == CHUNK_BYTES, "a chunk is a page");

/* The link of a chunk that is in no free list. */
#define IN_USE UINT32_MAX

struct free_list {
    _Alignas(CACHE_LINE) _Atomic uint64_t head; /* changes in the upper half, a number below */
};

/* Chunks are numbered from 1. */
static struct {
    struct chunk *chunks;
    _Atomic uint32_t *links;
    struct free_list *lists;
    uint32_t count;
    _Atomic uint32_t made;
} pool;

bool chunks_start(size_t most_bytes)
{
    pool.count = (uint32_t)(MIN(most_bytes, GIB) / CHUNK_BYTES);
    pool.chunks = os_reserve((size_t)(pool.count + 1) * CHUNK_BYTES);
    pool.links = os_map((pool.count + 1) * sizeof *pool.links);
    pool.lists = os_map(SHARDS * sizeof *pool.lists);
    return pool.chunks && pool.links && pool.lists;
}

/* A push's release pairs with the acquire of the pop that takes the chunk. */
/* NOLINTNEXTLINE(readability-non-const-parameter) */
static bool swap_head(struct free_list *list, uint64_t *head, uint32_t number)
{
    uint64_t changed = ((*head >> 32) + 1) << 32 | number;
    return atomic_compare_exchange_weak_explicit(&list->head, head, changed, memory_order_acq_rel,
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

static uint32_t pop(struct free_list *list)
{
    uint64_t head = atomic_load_explicit(&list->head, memory_order_acquire);
    while ((uint32_t)head && !swap_head(list, &head, link_of((uint32_t)head)))
        continue;
    return (uint32_t)head;
}

static void push(struct free_list *list, uint32_t number)
{
    uint64_t head = atomic_load_explicit(&list->head, memory_order_relaxed);
    do
        atomic_store_explicit(&pool.links[number], (uint32_t)head, memory_order_relaxed);
    while (!swap_head(list, &head, number));
}

struct chunk *chunk_new(void)
{
    uint32_t number = 0;
    for (unsigned i = 0, own = os_shard(), shards = os_shards(); i < shards && !number; i++)
        number = pop(&pool.lists[(own + i) % shards]);
    if (!number && !(number = make_chunk()))
        return NULL;
    /* Only when checking, since the links of different cores' chunks share cache lines. */
    if (ASSERTIONS_ARE_ON)
        atomic_store_explicit(&pool.links[number], IN_USE, memory_order_relaxed);
    sanitizers_take(&pool.links[number]);
    pool.chunks[number].count = 0;
    return &pool.chunks[number];
}

bool chunk_is_in_use(const struct chunk *chunk)
{
    size_t number = (size_t)(chunk - pool.chunks);
    return number - 1 < atomic_load_explicit(&pool.made, memory_order_relaxed) &&
           link_of((uint32_t)number) == IN_USE && chunk->count <= CHUNK_ENTRIES;
}

void chunk_free(struct chunk *chunk)
{
    ASSERT(chunk_is_in_use(chunk));
    uint32_t number = (uint32_t)(chunk - pool.chunks);
    sanitizers_give(&pool.links[number]);
    push(&pool.lists[os_shard()], number);
}

void chunks_release(void)
{
    for (struct free_list *list = pool.lists; list < pool.lists + os_shards(); list++) {
        uint64_t head = atomic_load_explicit(&list->head, memory_order_relaxed);
        while (!swap_head(list, &head, 0))
            continue;
        for (uint32_t number = (uint32_t)head, next; number; number = next) {
            next = link_of(number);
            ASSERT(next != IN_USE);
            os_release(&pool.chunks[number], CHUNK_BYTES);
            push(list, number);
        }
    }
}
