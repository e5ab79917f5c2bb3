/* The grey sets, on liburcu's lock-free stack. Only push and pop-all are used: they are free of
 * ABA and need no read-side section. A taker keeps one chunk and pushes the rest back in one piece,
 * attached to the next. Each set is split into shards, so that threads seldom meet. The rest
 * goes back to the shard that it came from, so a thief takes one chunk and leaves the owner its
 * work. */
#include "grey/grey_set.h"

#include "os/assert.h"
#include "os/cpu.h"
#include "os/sanitizers.h"
#include "os/system.h"

struct shard {
    _Alignas(CACHE_LINE) struct __cds_lfs_stack stack;
};

static struct grey_set {
    struct shard shards[SHARDS];
    _Alignas(CACHE_LINE) _Atomic size_t chunks; /* in the shards or taken from them */
    _Atomic bool overflowed;
} sets[2];

void grey_set_start(void)
{
    for (unsigned i = 0; i < 2 * SHARDS; i++)
        __cds_lfs_init(&sets[i / SHARDS].shards[i % SHARDS].stack);
}

static struct shard *own_shard(unsigned parity)
{
    return &sets[parity].shards[os_shard()];
}

static void push_node(struct shard *shard, struct cds_lfs_node *node)
{
    cds_lfs_node_init(node);
    sanitizers_give(node);
    cds_lfs_push(&shard->stack, node);
}

static struct chunk *chunk_of(struct cds_lfs_node *node)
{
    return (struct chunk *)node;
}

static void push_list(struct shard *shard, struct cds_lfs_node *list)
{
    while (list) {
        struct cds_lfs_node *node = list;
        sanitizers_take(node);
        list = node->next;
        if (!chunk_of(node)->attached) {
            chunk_of(node)->attached = list;
            list = NULL;
        }
        push_node(shard, node);
    }
}

void grey_push(unsigned parity, struct chunk *chunk)
{
    atomic_fetch_add(&sets[parity].chunks, 1);
    chunk->attached = NULL;
    push_node(own_shard(parity), &chunk->node);
}

struct chunk *grey_take(unsigned parity, bool steal)
{
    unsigned own = os_shard(), shards = os_shards();
    for (unsigned i = 0; i < (steal ? shards : 1); i++) {
        struct shard *shard = &sets[parity].shards[(own + i) % shards];
        struct cds_lfs_head *all =
            cds_lfs_empty(&shard->stack) ? NULL : __cds_lfs_pop_all(&shard->stack);
        if (!all)
            continue;
        struct chunk *chunk = chunk_of(&all->node);
        sanitizers_take(chunk);
        ASSERT(chunk_is_in_use(chunk) && !grey_is_drained(parity));
        push_list(shard, chunk->attached);
        push_list(shard, chunk->node.next);
        chunk->attached = NULL;
        return chunk;
    }
    return NULL;
}

void grey_return(unsigned parity, struct chunk *chunk)
{
    if (chunk->count) {
        push_node(own_shard(parity), &chunk->node);
        return;
    }
    chunk_free(chunk);
    /* Pairs with grey_is_drained, and publishes the marker's paint. */
    atomic_fetch_sub(&sets[parity].chunks, 1);
}

bool grey_is_drained(unsigned parity)
{
    return !atomic_load(&sets[parity].chunks);
}

bool grey_has_work(unsigned parity)
{
    for (unsigned i = 0; i < os_shards(); i++)
        if (!cds_lfs_empty(&sets[parity].shards[i].stack))
            return true;
    return false;
}

void grey_overflow(unsigned parity)
{
    atomic_store(&sets[parity].overflowed, true);
}

bool grey_has_overflowed(unsigned parity)
{
    return atomic_load(&sets[parity].overflowed);
}

bool grey_take_overflow(unsigned parity)
{
    return grey_has_overflowed(parity) && atomic_exchange(&sets[parity].overflowed, false);
}

bool grey_drop(void)
{
    for (unsigned parity = 0; parity < 2; parity++) {
        for (struct chunk *chunk; (chunk = grey_take(parity, true));) {
            chunk->count = 0;
            grey_return(parity, chunk);
        }
        grey_take_overflow(parity);
    }
    return grey_is_drained(0) && grey_is_drained(1);
}

void grey_forget_holders(void)
{
    grey_drop();
    atomic_store(&sets[0].chunks, 0);
    atomic_store(&sets[1].chunks, 0);
}

void grey_visit(unsigned parity, void (*visit)(const struct chunk *, void *), void *context)
{
    struct cds_lfs_node *visited = NULL;
    for (struct chunk *chunk; (chunk = grey_take(parity, true)); visited = &chunk->node) {
        visit(chunk, context);
        chunk->node.next = visited;
    }
    push_list(own_shard(parity), visited);
}
