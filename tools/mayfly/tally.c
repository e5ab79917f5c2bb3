/* Adds up a heap's objects by type, and amounts by name. */
#include "tally.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

struct tally *tally_types(const struct heap *heap, const struct search *search)
{
    struct tally *tallies = new_array(heap->type_count, sizeof *tallies);
    for (uint32_t type = 0; type < heap->type_count; type++)
        tallies[type].name = heap->types[type].name;
    for (uint32_t object = heap->root_count; object < heap->node_count; object++) {
        struct tally *tally = &tallies[type_of(heap, object)->namesake];
        add_amount(is_reached(search, object) ? &tally->reachable : &tally->garbage,
                   amount_of(heap, object));
    }
    return tallies;
}

void add_change(struct changes *changes, const char *name, const char *site, enum side side,
                struct amount amount)
{
    if (!amount.objects)
        return;
    struct change change = {.name = need(strdup(name)), .site = need(strdup(site))};
    change.side[side] = amount;
    MAKE_ROOM(changes->at, changes->count);
    changes->at[changes->count++] = change;
}

static int by_name(const void *left, const void *right)
{
    const struct change *a = left, *b = right;
    int order = strcmp(a->name, b->name);
    return order ? order : strcmp(a->site, b->site);
}

static int by_growth(const void *a, const void *b)
{
    if (growth_of(a).bytes != growth_of(b).bytes)
        return growth_of(a).bytes > growth_of(b).bytes ? -1 : 1;
    return by_name(a, b);
}

void merge_changes(struct changes *changes)
{
    if (!changes->count)
        return;
    qsort(changes->at, changes->count, sizeof *changes->at, by_name);
    for (struct change *at = changes->at; at + 1 < changes->at + changes->count; at++) {
        if (by_name(at, at + 1) == 0) {
            add_amount(&at[1].side[BEFORE], at->side[BEFORE]);
            add_amount(&at[1].side[AFTER], at->side[AFTER]);
            memset(at->side, 0, sizeof at->side);
        }
    }
    qsort(changes->at, changes->count, sizeof *changes->at, by_growth);
}

void free_changes(struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++) {
        free(changes->at[i].name);
        free(changes->at[i].site);
    }
    free(changes->at);
}
