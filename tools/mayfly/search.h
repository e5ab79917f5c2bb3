/* Finds what is reachable, and a shortest path to each such object. */
#ifndef MAYFLY_TOOL_SEARCH_H
#define MAYFLY_TOOL_SEARCH_H

#include "heap.h"

struct search {
    uint32_t *holder; /* for each node, the one before it on its path; a root's is itself */
    uint32_t *order;  /* the reached nodes, each after its holder, nearest first */
    uint32_t count;
};

static inline bool is_reached(const struct search *search, uint32_t node)
{
    return search->holder[node] != NONE;
}

struct search search_from_roots(const struct heap *heap);
/* Tries threads' stacks last, so that a passing or stale word hides no lasting reason. */
struct search search_with_stacks_last(const struct heap *heap);
void search_free(struct search *search);

/* False for a weak map's entry whose key is garbage. */
bool edge_holds(const struct heap *heap, const struct search *search, uint32_t edge);

#endif
