/* Gives each field that points to the type a bit, and groups the objects by their bits. */
#include "ways.h"
#include "names.h"
#include "sites.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

static uint64_t bit_for(struct ways *ways, const struct heap *heap, uint32_t holder, uint32_t edge)
{
    uint64_t key = field_key(heap, holder, edge);
    size_t field = 0;
    while (field < ways->field_count && field < MOST_FIELDS - 1 && ways->keys[field] != key)
        field++;
    if (field == ways->field_count) {
        ways->keys[field] = key;
        ways->names[ways->field_count++] = field < MOST_FIELDS - 1
                                               ? new_field_title(heap, holder, edge)
                                               : new_text("other fields");
    }
    return UINT64_C(1) << field;
}

static void note_fields(struct ways *ways, const struct heap *heap, const struct search *search,
                        uint32_t type)
{
    progress_stage("finding holders", heap->node_count);
    for (uint32_t holder = 0; holder < heap->node_count; holder++) {
        uint32_t end = is_reached(search, holder) ? heap->first_edge[holder + 1] : 0;
        for (uint32_t edge = heap->first_edge[holder]; edge < end; edge++)
            if (type_of(heap, heap->target[edge])->namesake == type &&
                edge_holds(heap, search, edge))
                ways->fields_of[heap->target[edge]] |= bit_for(ways, heap, holder, edge);
        progress_step(holder);
    }
}

/* A stack's passing words would only split each way in two. */
static void overlook_stacks(struct ways *ways, const struct heap *heap)
{
    for (size_t field = 0; field < ways->field_count; field++)
        for (uint32_t node = 0; ways->keys[field] == STACKS_KEY && node < heap->node_count; node++)
            if (ways->fields_of[node] != UINT64_C(1) << field)
                ways->fields_of[node] &= ~(UINT64_C(1) << field);
}

/* Past this many, the rest are too scattered to tell anything, and go uncounted. */
enum { MOST_WAYS = 1024 };

static struct way *way_of(struct ways *ways, uint32_t object)
{
    uint64_t fields = ways->fields_of[object];
    for (size_t i = 0; i < ways->count; i++)
        if (ways->at[i].fields == fields)
            return &ways->at[i];
    if (!fields || ways->count == MOST_WAYS)
        return NULL;
    ways->at[ways->count] = (struct way){.fields = fields};
    return &ways->at[ways->count++];
}

static int by_bytes(const void *left, const void *right)
{
    const struct way *a = left, *b = right;
    if (a->amount.bytes != b->amount.bytes)
        return a->amount.bytes > b->amount.bytes ? -1 : 1;
    return (a->fields > b->fields) - (a->fields < b->fields);
}

struct ways find_ways(const struct heap *heap, const struct search *search, uint32_t type)
{
    struct ways ways = {.at = new_array(MOST_WAYS, sizeof *ways.at),
                        .fields_of = new_array(heap->node_count, sizeof *ways.fields_of)};
    note_fields(&ways, heap, search, type);
    overlook_stacks(&ways, heap);
    for (uint32_t object = heap->root_count; object < heap->node_count; object++) {
        struct way *way = way_of(&ways, object);
        if (way)
            add_amount(&way->amount, amount_of(heap, object));
    }
    qsort(ways.at, ways.count, sizeof *ways.at, by_bytes);
    int64_t seen[MOST_WAYS] = {0};
    for (uint32_t i = 0; i < search->count; i++) {
        struct way *way = way_of(&ways, search->order[i]);
        if (way && seen[way - ways.at]++ == way->amount.objects / 2)
            way->example = search->order[i];
    }
    return ways;
}

static char *in_first_way(const struct heap *heap, uint32_t object, const void *context)
{
    const struct ways *ways = context;
    return ways->fields_of[object] == ways->at[0].fields ? new_text("%s", node_name(heap, object))
                                                         : NULL;
}

static int by_text(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static char *new_way_name(const struct ways *ways, const struct way *way)
{
    char *names[MOST_FIELDS], *text = NULL;
    size_t count = 0;
    for (size_t field = 0; field < ways->field_count; field++)
        if (way->fields >> field & 1)
            names[count++] = ways->names[field];
    qsort(names, count, sizeof *names, by_text);
    for (size_t i = 0; i < count; i++)
        append_text(&text, " + ", names[i]);
    return text;
}

void show_ways(struct report *report, const struct heap *heap, const struct ways *ways)
{
    static const struct column columns[] = {{"bytes", CELL_BYTES},
                                            {"objects", CELL_COUNT},
                                            {"example", CELL_ADDRESS},
                                            {"held_by", CELL_TEXT},
                                            {0}};
    report_table(report, "ways", columns);
    for (size_t i = 0; i < ways->count && i < report->limit; i++) {
        const struct way *way = &ways->at[i];
        char *names = new_way_name(ways, way);
        REPORT_ROW(report, NUMBER(way->amount.bytes), NUMBER(way->amount.objects),
                   NUMBER(heap->address[way->example]), TEXT(names));
        free(names);
    }
    report_omitted(report, ways->count);
    show_sites(report, heap, "type", in_first_way, ways);
}

void ways_free(struct ways *ways)
{
    for (size_t i = 0; i < ways->field_count; i++)
        free(ways->names[i]);
    free(ways->fields_of);
    free(ways->at);
}
