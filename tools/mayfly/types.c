/* The `types` and `garbage` commands: memory by type, and the objects that no root reaches. */
#include "commands.h"
#include "names.h"
#include "sites.h"

#include <stdlib.h>
#include <string.h>

static int by_garbage(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    if (a->garbage.bytes != b->garbage.bytes)
        return a->garbage.bytes > b->garbage.bytes ? -1 : 1;
    return strcmp(a->name, b->name);
}

static int by_reachable(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    if (a->reachable.bytes != b->reachable.bytes)
        return a->reachable.bytes > b->reachable.bytes ? -1 : 1;
    return by_garbage(a, b);
}

static struct tally sum_of(const struct tally *tallies, uint32_t count)
{
    struct tally sum = {0};
    for (uint32_t i = 0; i < count; i++) {
        add_amount(&sum.reachable, tallies[i].reachable);
        add_amount(&sum.garbage, tallies[i].garbage);
    }
    return sum;
}

static void show_amount(struct report *report, const char *objects, const char *bytes,
                        struct amount amount)
{
    report_value(report, (struct column){objects, CELL_COUNT}, (union cell)NUMBER(amount.objects));
    report_value(report, (struct column){bytes, CELL_BYTES}, (union cell)NUMBER(amount.bytes));
}

void show_types(struct report *report, const struct heap *heap)
{
    static const struct column columns[] = {
        {"bytes", CELL_BYTES},           {"objects", CELL_COUNT}, {"garbage_bytes", CELL_BYTES},
        {"garbage_objects", CELL_COUNT}, {"type", CELL_TEXT},     {0}};
    struct search search = search_from_roots(heap);
    struct tally *tallies = tally_types(heap, &search), sum = sum_of(tallies, heap->type_count);
    qsort(tallies, heap->type_count, sizeof *tallies, by_reachable);
    show_amount(report, "reachable_objects", "reachable_bytes", sum.reachable);
    show_amount(report, "garbage_objects", "garbage_bytes", sum.garbage);

    uint64_t rows = 0;
    report_table(report, "types", columns);
    for (const struct tally *t = tallies; t < tallies + heap->type_count; t++)
        if ((t->reachable.objects || t->garbage.objects) && rows++ < report->limit)
            REPORT_ROW(report, NUMBER(t->reachable.bytes), NUMBER(t->reachable.objects),
                       NUMBER(t->garbage.bytes), NUMBER(t->garbage.objects), TEXT(t->name));
    report_omitted(report, rows);
    show_sites(report, heap, "type", reached_by_type, &search);
    free(tallies);
    search_free(&search);
}

static void show_garbage_objects(struct report *report, const struct heap *heap,
                                 const struct search *search)
{
    static const struct column columns[] = {{"address", CELL_ADDRESS},
                                            {"bytes", CELL_BYTES},
                                            {"colour", CELL_TEXT},
                                            {"type", CELL_TEXT},
                                            {0}};
    uint64_t rows = 0;
    report_table(report, "objects", columns);
    for (uint32_t object = heap->root_count; object < heap->node_count; object++)
        if (!is_reached(search, object) && rows++ < report->limit)
            REPORT_ROW(report, NUMBER(heap->address[object]), NUMBER(bytes_of(heap, object)),
                       TEXT(colour_name(heap, object)), TEXT(node_name(heap, object)));
    report_omitted(report, rows);
}

void show_garbage(struct report *report, const struct heap *heap)
{
    static const struct column columns[] = {
        {"bytes", CELL_BYTES}, {"objects", CELL_COUNT}, {"type", CELL_TEXT}, {0}};
    struct search search = search_from_roots(heap);
    struct tally *tallies = tally_types(heap, &search);
    qsort(tallies, heap->type_count, sizeof *tallies, by_garbage);
    show_amount(report, "garbage_objects", "garbage_bytes",
                sum_of(tallies, heap->type_count).garbage);

    uint64_t rows = 0;
    report_table(report, "types", columns);
    for (const struct tally *t = tallies; t < tallies + heap->type_count; t++)
        if (t->garbage.objects && rows++ < report->limit)
            REPORT_ROW(report, NUMBER(t->garbage.bytes), NUMBER(t->garbage.objects), TEXT(t->name));
    report_omitted(report, rows);
    show_garbage_objects(report, heap, &search);
    free(tallies);
    search_free(&search);
}
