/* A plain depth-first search of the stopped world. It shares no code or colours with the marker. */
#ifndef MAYFLY_INSPECT_REACH_H
#define MAYFLY_INSPECT_REACH_H

#include "heap/table.h"
#include "inspect/world.h"

struct reach {
    size_t objects; /* in the heap, reached or not */
    size_t reached, bytes;
    uint64_t *seen; /* a bit per granule */
    size_t *stack;
    size_t depth, seen_bytes;
    struct table waiting; /* the values of weak maps, by the keys that they wait for */
    bool out_of_memory;
};

/* Searches from the roots that `visit_roots` gives. Returns false if there is no memory for it. */
bool reach_search(struct reach *reach, void (*visit_roots)(root_fn *, void *));
/* Searches on from one more object. Returns the bytes that this adds. */
size_t reach_extend(struct reach *reach, size_t object);
void reach_free(struct reach *reach);

static inline bool reach_has(const struct reach *reach, size_t object)
{
    return bitmap_get(reach->seen, object / GRANULE);
}

#endif
