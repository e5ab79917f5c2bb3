/* The `diff` command: how reachable memory changed between two snapshots, by type and by root. They
 * are matched by name, as an address may have been reused. */
#include "commands.h"
#include "support.h"
#include "tally.h"

#include <stdlib.h>
#include <string.h>

struct change {
    char *name;
    struct amount side[2];
};

struct changes {
    struct change *at;
    size_t count;
};

struct diff {
    struct changes types, roots;
};

struct diff *diff_new(void)
{
    return new_array(1, sizeof(struct diff));
}

static void add_change(struct changes *changes, const char *name, enum side side,
                       struct amount amount)
{
    if (!amount.objects)
        return;
    struct change change = {.name = need(strdup(name))};
    change.side[side] = amount;
    MAKE_ROOM(changes->at, changes->count);
    changes->at[changes->count++] = change;
}

/* An object counts for the root of its path. This uses up the search's paths. */
static void add_roots(struct diff *diff, const struct heap *heap, struct search *search,
                      enum side side)
{
    struct amount *amounts = new_array(heap->root_count, sizeof *amounts);
    uint32_t *root = search->holder;
    for (uint32_t i = 0; i < search->count; i++)
        root[search->order[i]] = root[root[search->order[i]]];
    for (uint32_t node = 0; node < heap->node_count; node++)
        if (is_reached(search, node))
            add_amount(&amounts[root[node]], amount_of(heap, node));
    for (uint32_t i = 0; i < heap->root_count; i++)
        add_change(&diff->roots, heap->roots[i].name, side, amounts[i]);
    free(amounts);
}

void diff_add(struct diff *diff, const struct heap *heap, enum side side)
{
    struct search search = search_with_stacks_last(heap);
    struct tally *tallies = tally_types(heap, &search);
    for (uint32_t type = 0; type < heap->type_count; type++)
        add_change(&diff->types, tallies[type].name, side, tallies[type].reachable);
    add_roots(diff, heap, &search, side);
    free(tallies);
    search_free(&search);
}

static struct amount growth_of(const struct change *change)
{
    return (struct amount){change->side[AFTER].objects - change->side[BEFORE].objects,
                           change->side[AFTER].bytes - change->side[BEFORE].bytes};
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const struct change *)a)->name, ((const struct change *)b)->name);
}

static int by_growth(const void *a, const void *b)
{
    if (growth_of(a).bytes != growth_of(b).bytes)
        return growth_of(a).bytes > growth_of(b).bytes ? -1 : 1;
    return by_name(a, b);
}

/* Moves the amounts of each name to its last entry, and puts the greatest growth first. */
static void merge(struct changes *changes)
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

static void show_changes(struct report *report, struct changes *changes, const char *table,
                         const struct column *columns)
{
    uint64_t rows = 0;
    merge(changes);
    report_table(report, table, columns);
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->at[i];
        struct amount growth = growth_of(change);
        if ((growth.bytes || growth.objects) && rows++ < report->limit)
            REPORT_ROW(report, NUMBER(growth.bytes), NUMBER(growth.objects),
                       NUMBER(change->side[BEFORE].bytes), NUMBER(change->side[AFTER].bytes),
                       TEXT(change->name));
    }
    report_omitted(report, rows);
}

#define CHANGE_COLUMNS(name)                                                                       \
    {                                                                                              \
        {"bytes", CELL_BYTES_CHANGE}, {"objects", CELL_COUNT_CHANGE},                              \
            {"bytes_before", CELL_BYTES}, {"bytes_after", CELL_BYTES}, {name, CELL_TEXT}, {0},     \
    }

void show_diff(struct report *report, struct diff *diff)
{
    static const struct column by_type[] = CHANGE_COLUMNS("type");
    static const struct column by_root[] = CHANGE_COLUMNS("root");
    struct amount total = {0};
    for (size_t i = 0; i < diff->types.count; i++)
        add_amount(&total, growth_of(&diff->types.at[i]));
    report_value(report, (struct column){"reachable_objects", CELL_COUNT_CHANGE},
                 (union cell)NUMBER(total.objects));
    report_value(report, (struct column){"reachable_bytes", CELL_BYTES_CHANGE},
                 (union cell)NUMBER(total.bytes));
    show_changes(report, &diff->types, "types", by_type);
    show_changes(report, &diff->roots, "roots", by_root);
}

static void free_changes(struct changes *changes)
{
    for (size_t i = 0; i < changes->count; i++)
        free(changes->at[i].name);
    free(changes->at);
}

void diff_free(struct diff *diff)
{
    free_changes(&diff->types);
    free_changes(&diff->roots);
    free(diff);
}
