/* The `why` command: a shortest path from a root to an object. Like steps in a row, as along a
 * list, are shown once with their number. */
#include "commands.h"
#include "names.h"
#include "support.h"

#include <stdlib.h>

struct step {
    uint32_t holder, edge; /* of the first of them */
    uint32_t times;
};

/* From the object back to the root. */
struct path {
    struct step *steps;
    uint32_t count, length, conservative;
};

/* An exact edge is a better reason than a conservative one beside it. */
static uint32_t edge_between(const struct heap *heap, const struct search *search, uint32_t holder,
                             uint32_t target)
{
    uint32_t best = NONE;
    for (uint32_t edge = heap->first_edge[holder]; edge < heap->first_edge[holder + 1]; edge++)
        if (heap->target[edge] == target && edge_holds(heap, search, edge) &&
            (best == NONE || (edge_is(heap, best, SNAPSHOT_CONSERVATIVE) &&
                              !edge_is(heap, edge, SNAPSHOT_CONSERVATIVE))))
            best = edge;
    return best;
}

static bool are_alike(const struct heap *heap, struct step a, struct step b)
{
    return !is_root(heap, a.holder) && !edge_is(heap, a.edge, SNAPSHOT_KEYED) &&
           type_of(heap, a.holder) == type_of(heap, b.holder) &&
           heap->label[a.edge] == heap->label[b.edge];
}

static struct path find_path(const struct heap *heap, const struct search *search, uint32_t object)
{
    struct path path = {0};
    progress_stage("following the path", 0);
    for (uint32_t node = object; !is_root(heap, node); node = search->holder[node]) {
        uint32_t holder = search->holder[node];
        struct step step = {holder, edge_between(heap, search, holder, node), 1};
        if (path.count && are_alike(heap, step, path.steps[path.count - 1]))
            step.times += path.steps[--path.count].times;
        else
            MAKE_ROOM(path.steps, path.count);
        path.steps[path.count++] = step;
        path.conservative += edge_is(heap, step.edge, SNAPSHOT_CONSERVATIVE);
        progress_step(++path.length);
    }
    return path;
}

static void show_step(struct report *report, const struct heap *heap, struct step step,
                      uint32_t number)
{
    char *slot = new_slot_name(heap, step.holder, step.edge);
    REPORT_ROW(report, NUMBER(number), NUMBER(step.times), NUMBER(heap->address[step.holder]),
               TEXT(node_name(heap, step.holder)), TEXT(slot),
               NUMBER(edge_is(heap, step.edge, SNAPSHOT_CONSERVATIVE)),
               NUMBER(edge_is(heap, step.edge, SNAPSHOT_INTERIOR)));
    free(slot);
}

/* A path that is too long keeps both its ends. */
static void show_path(struct report *report, const struct heap *heap, const struct path *path)
{
    static const struct column columns[] = {{"step", CELL_COUNT},      {"times", CELL_COUNT},
                                            {"address", CELL_ADDRESS}, {"holder", CELL_TEXT},
                                            {"slot", CELL_TEXT},       {"conservative", CELL_FLAG},
                                            {"interior", CELL_FLAG},   {0}};
    uint64_t tail = report->limit / 2, head = report->limit - tail;
    report_value(report, (struct column){"steps", CELL_COUNT}, (union cell)NUMBER(path->length));
    report_value(report, (struct column){"conservative_steps", CELL_COUNT},
                 (union cell)NUMBER(path->conservative));
    report_table(report, "path", columns);
    for (uint32_t row = 0, number = 1; row < path->count; row++) {
        struct step step = path->steps[path->count - 1 - row];
        if (row < head || path->count - row <= tail)
            show_step(report, heap, step, number);
        else if (row == head)
            report_note(report, "%11s", "...");
        number += step.times;
    }
    report_omitted(report, path->count);
}

static void explain(struct report *report, const struct heap *heap, const struct search *search,
                    uint32_t object)
{
    report_value(report, (struct column){"object", CELL_ADDRESS},
                 (union cell)NUMBER(heap->address[object]));
    report_value(report, (struct column){"type", CELL_TEXT},
                 (union cell)TEXT(node_name(heap, object)));
    report_value(report, (struct column){"bytes", CELL_BYTES},
                 (union cell)NUMBER(bytes_of(heap, object)));
    report_value(report, (struct column){"reachable", CELL_FLAG},
                 (union cell)NUMBER(is_reached(search, object)));
    if (!is_reached(search, object)) {
        report_note(report, "No root leads to it. It is garbage that has not been swept yet.");
        return;
    }
    struct path path = find_path(heap, search, object);
    show_path(report, heap, &path);
    free(path.steps);
}

bool show_why(struct report *report, const struct heap *heap, const char *word, bool stacks_last)
{
    struct search search = stacks_last ? search_with_stacks_last(heap) : search_from_roots(heap);
    uint32_t object = object_named(heap, &search, word);
    if (object != NONE)
        explain(report, heap, &search, object);
    search_free(&search);
    return object != NONE;
}
