/* Finds each reachable node's immediate dominator: the nearest node on every path to it. Paths from
 * stacks count only for what no lasting root reaches, or one stale word would hide an owner. */
#ifndef MAYFLY_TOOL_DOMINATORS_H
#define MAYFLY_TOOL_DOMINATORS_H

#include "heap.h"

/* Vertices are the reachable nodes in depth-first order, so each follows its dominator. Vertex 0
 * stands above the roots, and dominates whatever several of them share. */
struct dominators {
    uint32_t count;
    uint32_t *node;      /* for each vertex but 0 */
    uint32_t *dominator; /* likewise: a vertex */
};

struct dominators find_dominators(const struct heap *heap);
void dominators_free(struct dominators *dominators);

#endif
