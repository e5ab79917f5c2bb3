/* The `diff` command: how reachable memory changed between two snapshots, by type, root and site.
 * They are matched by name, as an address may have been reused. */
#include "commands.h"
#include "sites.h"
#include "support.h"

#include <stdlib.h>

struct diff {
    struct changes types, roots, sites;
    bool sampled[2];
};

struct diff *diff_new(void)
{
    return new_array(1, sizeof(struct diff));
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
        add_change(&diff->roots, heap->roots[i].name, "", side, amounts[i]);
    free(amounts);
}

void diff_add(struct diff *diff, const struct heap *heap, enum side side)
{
    struct search search = search_with_stacks_last(heap);
    struct tally *tallies = tally_types(heap, &search);
    for (uint32_t type = 0; type < heap->type_count; type++)
        add_change(&diff->types, tallies[type].name, "", side, tallies[type].reachable);
    diff->sampled[side] = heap->sample_count;
    add_sites(&diff->sites, side, heap, reached_by_type, &search);
    add_roots(diff, heap, &search, side);
    free(tallies);
    search_free(&search);
}

static void show_changes(struct report *report, struct changes *changes, const char *table,
                         const struct column *columns)
{
    uint64_t rows = 0;
    merge_changes(changes);
    report_table(report, table, columns);
    for (size_t i = 0; i < changes->count; i++) {
        const struct change *change = &changes->at[i];
        struct amount growth = growth_of(change);
        if ((growth.bytes || growth.objects) && rows++ < report->limit)
            REPORT_ROW(report, NUMBER(growth.bytes), NUMBER(growth.objects),
                       NUMBER(change->side[BEFORE].bytes), NUMBER(change->side[AFTER].bytes),
                       TEXT(change->name), TEXT(change->site));
    }
    report_omitted(report, rows);
}

#define AMOUNT_COLUMNS(bytes)                                                                      \
    {bytes, CELL_BYTES_CHANGE}, {"objects", CELL_COUNT_CHANGE}, {"bytes_before", CELL_BYTES},      \
    {                                                                                              \
        "bytes_after", CELL_BYTES                                                                  \
    }

void show_diff(struct report *report, struct diff *diff)
{
    static const struct column by_type[] = {AMOUNT_COLUMNS("bytes"), {"type", CELL_TEXT}, {0}};
    static const struct column by_root[] = {AMOUNT_COLUMNS("bytes"), {"root", CELL_TEXT}, {0}};
    static const struct column by_site[] = {
        AMOUNT_COLUMNS("estimated_bytes"), {"type", CELL_TEXT}, {"site", CELL_PLACE}, {0}};
    struct amount total = {0};
    for (size_t i = 0; i < diff->types.count; i++)
        add_amount(&total, growth_of(&diff->types.at[i]));
    report_value(report, (struct column){"reachable_objects", CELL_COUNT_CHANGE},
                 (union cell)NUMBER(total.objects));
    report_value(report, (struct column){"reachable_bytes", CELL_BYTES_CHANGE},
                 (union cell)NUMBER(total.bytes));
    show_changes(report, &diff->types, "types", by_type);
    show_changes(report, &diff->roots, "roots", by_root);
    if (diff->sampled[BEFORE] && diff->sampled[AFTER])
        show_changes(report, &diff->sites, "sites", by_site);
}

void diff_free(struct diff *diff)
{
    free_changes(&diff->types);
    free_changes(&diff->roots);
    free_changes(&diff->sites);
    free(diff);
}
