/* Adds up a heap's objects by type, and amounts by name. */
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

enum side { BEFORE, AFTER };

/* What a name and a site have in one snapshot, or in two. */
struct change {
    char *name, *site;
    struct amount side[2];
};

struct changes {
    struct change *at;
    size_t count;
};

static inline struct amount growth_of(const struct change *change)
{
    return (struct amount){change->side[AFTER].objects - change->side[BEFORE].objects,
                           change->side[AFTER].bytes - change->side[BEFORE].bytes};
}

void add_change(struct changes *changes, const char *name, const char *site, enum side side,
                struct amount amount);
/* Moves the amounts of each name and site to one entry, and puts the greatest growth first. */
void merge_changes(struct changes *changes);
void free_changes(struct changes *changes);

#endif
