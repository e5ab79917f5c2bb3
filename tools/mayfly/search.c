/* A breadth-first search from the roots. A keyed edge whose key is not yet reached waits in a list
 * at that key, so chains of weak map entries take linear time. */
#include "search.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum { LOOKAHEAD = 8 };

/* Lists of keyed edges, by their place in heap->keyed plus one. */
struct waiting {
    uint32_t *at_key, *next;
};

static void reach(struct search *search, uint32_t node, uint32_t holder)
{
    if (is_reached(search, node))
        return;
    search->holder[node] = holder;
    search->order[search->count++] = node;
}

bool edge_holds(const struct heap *heap, const struct search *search, uint32_t edge)
{
    return !heap->keyed_count || !edge_is(heap, edge, SNAPSHOT_KEYED) ||
           is_reached(search, heap_key_of(heap, edge));
}

/* Each keyed edge starts out waiting at its key, and is tried again when its holder is scanned. */
static struct waiting start_waiting(const struct heap *heap)
{
    struct waiting waiting = {new_array(heap->node_count, sizeof(uint32_t)),
                              new_array(heap->keyed_count, sizeof(uint32_t))};
    for (uint32_t i = 0; i < heap->keyed_count; i++) {
        waiting.next[i] = waiting.at_key[heap->keyed[i].key];
        waiting.at_key[heap->keyed[i].key] = i + 1;
    }
    return waiting;
}

static void scan(const struct heap *heap, struct search *search, const struct waiting *waiting,
                 uint32_t node)
{
    for (uint32_t edge = heap->first_edge[node]; edge < heap->first_edge[node + 1]; edge++)
        if (edge_holds(heap, search, edge))
            reach(search, heap->target[edge], node);
    for (uint32_t i = heap->keyed_count ? waiting->at_key[node] : 0; i; i = waiting->next[i - 1]) {
        const struct keyed_edge *keyed = &heap->keyed[i - 1];
        if (is_reached(search, keyed->holder))
            reach(search, heap->target[keyed->edge], keyed->holder);
    }
}

/* Three loads lead from a queued node to its targets' marks, so each is started a stage earlier. */
static inline __attribute__((always_inline)) void prefetch(const struct heap *heap,
                                                           const struct search *search, uint32_t at)
{
    if (search->count - at <= 3 * LOOKAHEAD)
        return;
    __builtin_prefetch(&heap->first_edge[search->order[at + 3 * LOOKAHEAD]]);
    __builtin_prefetch(&heap->target[heap->first_edge[search->order[at + 2 * LOOKAHEAD]]]);
    const uint32_t *edges = &heap->first_edge[search->order[at + LOOKAHEAD]];
    for (uint32_t edge = edges[0]; edge < edges[1] && edge - edges[0] < LOOKAHEAD; edge++)
        __builtin_prefetch(&search->holder[heap->target[edge]]);
}

static void spread(const struct heap *heap, struct search *search, const struct waiting *waiting,
                   bool lasting, bool stacks)
{
    uint32_t at = search->count;
    for (unsigned kind = 0; kind < SNAPSHOT_ROOT_KINDS; kind++)
        for (uint32_t root = 0; root < heap->root_count; root++)
            if (heap->roots[root].kind == kind &&
                (is_on_stack(&heap->roots[root]) ? stacks : lasting))
                reach(search, root, root);
    for (; at < search->count; at++) {
        prefetch(heap, search, at);
        scan(heap, search, waiting, search->order[at]);
        progress_step(at);
    }
}

static struct search search_in_turn(const struct heap *heap, bool stacks_last)
{
    struct search search = {new_array(heap->node_count, sizeof(uint32_t)),
                            new_array(heap->node_count, sizeof(uint32_t)), 0};
    struct waiting waiting = start_waiting(heap);
    memset(search.holder, 0xff, heap->node_count * sizeof(uint32_t));
    progress_stage("searching from the roots", heap->node_count);
    spread(heap, &search, &waiting, true, !stacks_last);
    spread(heap, &search, &waiting, false, stacks_last);
    free(waiting.at_key);
    free(waiting.next);
    return search;
}

struct search search_from_roots(const struct heap *heap)
{
    return search_in_turn(heap, false);
}

struct search search_with_stacks_last(const struct heap *heap)
{
    return search_in_turn(heap, true);
}

void search_free(struct search *search)
{
    free(search->holder);
    free(search->order);
}
