/* Finds the path from a root to an object that changes fields least often. A list is then one step
 * however long it is, where a shortest path would cut across it through whatever else links its
 * items. A path starts in a stack only if no other root leads to the object. */
#ifndef MAYFLY_TOOL_PATH_H
#define MAYFLY_TOOL_PATH_H

#include "search.h"

/* One field, followed `times` over from `holder`. */
struct step {
    uint32_t holder, edge, times;
};

struct path {
    struct step *steps; /* from the root on */
    uint32_t count;
};

/* `search` has reached the object. */
struct path find_path(const struct heap *heap, const struct search *search, uint32_t object);

#endif
