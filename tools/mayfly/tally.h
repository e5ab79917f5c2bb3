/* Adds up a heap's objects by type. */
#ifndef MAYFLY_TOOL_TALLY_H
#define MAYFLY_TOOL_TALLY_H

#include "search.h"

struct amount {
    int64_t objects, bytes;
};

static inline void add_amount(struct amount *sum, struct amount more)
{
    sum->objects += more.objects;
    sum->bytes += more.bytes;
}

static inline struct amount amount_of(const struct heap *heap, uint32_t node)
{
    return (struct amount){!is_root(heap, node), (int64_t)bytes_of(heap, node)};
}

struct tally {
    const char *name;
    struct amount reachable, garbage;
};

/* A new array with one entry for each type. Namesakes are counted under the first. */
struct tally *tally_types(const struct heap *heap, const struct search *search);

#endif
