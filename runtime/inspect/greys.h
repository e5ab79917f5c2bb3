/* Tells grey objects from black ones while the world is stopped. Both are painted black, and a grey
 * one is also in some chunk, or has a remembered slot. */
#ifndef MAYFLY_INSPECT_GREYS_H
#define MAYFLY_INSPECT_GREYS_H

#include "grey/shade.h"
#include "heap/bitmap.h"

struct greys {
    uint64_t *bits; /* one per granule */
    size_t bytes;
};

void greys_visit_chunks(void (*visit)(const struct chunk *, void *), void *context);

/* Returns false if there is no memory for it. */
bool greys_find(struct greys *greys);
void greys_free(struct greys *greys);

/* Grey or black. Nothing is, while the barrier is off. */
static inline bool is_shaded(size_t object)
{
    return heap_paint_at(object) & black_in(marking_word());
}

static inline bool greys_have(const struct greys *greys, size_t object)
{
    return is_shaded(object) && bitmap_get(greys->bits, object / GRANULE);
}

#endif
