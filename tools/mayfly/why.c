/* The `why` command: a path from a root to an object. For a type, it first shows the ways in which
 * its objects are held, and then explains an object of the way with the most bytes. */
#include "commands.h"
#include "names.h"
#include "path.h"
#include "sites.h"
#include "support.h"
#include "ways.h"

#include <stdlib.h>

/* This many steps in a row within one type, as down a tree, are shown as one row. */
enum { LONG_STRETCH = 4 };

/* The number of steps in the row that starts at `first`. */
static uint32_t row_length(const struct heap *heap, const struct path *path, uint32_t first)
{
    uint32_t end = first + 1;
    while (first && end < path->count &&
           type_of(heap, path->steps[end].holder) == type_of(heap, path->steps[first].holder))
        end++;
    return end - first < LONG_STRETCH ? 1 : end - first;
}

/* The first few different slots of the steps. */
static char *new_slots_name(const struct heap *heap, const struct step *steps, uint32_t count)
{
    char *names = NULL;
    uint64_t seen[LONG_STRETCH];
    for (uint32_t i = 0, known = 0; i < count; i++) {
        uint32_t at = 0;
        while (at < known && seen[at] != offset_of(heap, steps[i].edge))
            at++;
        if (at == LONG_STRETCH) {
            append_text(&names, " ", "or others");
            break;
        }
        if (at < known)
            continue;
        seen[known++] = offset_of(heap, steps[i].edge);
        char *slot = new_slot_name(heap, steps[i].holder, steps[i].edge);
        append_text(&names, " or ", slot);
        free(slot);
    }
    return names;
}

/* With a `flag`, only the pointers that have it. */
static uint32_t count_pointers(const struct heap *heap, const struct step *steps, uint32_t count,
                               enum snapshot_edge_flag flag)
{
    uint32_t pointers = 0;
    for (uint32_t i = 0; i < count; i++)
        pointers += !flag || edge_is(heap, steps[i].edge, flag) ? steps[i].times : 0;
    return pointers;
}

static void show_row(struct report *report, const struct heap *heap, const struct step *steps,
                     uint32_t count, uint32_t number)
{
    const struct thread *thread =
        is_root(heap, steps->holder) ? heap_thread_of(heap, steps->holder) : NULL;
    char *holder = thread && *thread->name
                       ? new_text("%s \"%s\"", node_name(heap, steps->holder), thread->name)
                       : new_text("%s", node_name(heap, steps->holder));
    char *slots = new_slots_name(heap, steps, count);
    char *frame = new_frame_name(heap, steps->holder, steps->edge);
    REPORT_ROW(report, NUMBER(number), NUMBER(count_pointers(heap, steps, count, 0)),
               NUMBER(heap->address[steps->holder]), TEXT(holder), TEXT(slots), TEXT(frame),
               NUMBER(count_pointers(heap, steps, count, SNAPSHOT_CONSERVATIVE)),
               NUMBER(count_pointers(heap, steps, count, SNAPSHOT_INTERIOR)));
    free(frame);
    free(slots);
    free(holder);
}

/* A path that is too long keeps both its ends. */
static void show_path(struct report *report, const struct heap *heap, const struct path *path)
{
    static const struct column columns[] = {
        {"step", CELL_COUNT},        {"times", CELL_COUNT},   {"address", CELL_ADDRESS},
        {"holder", CELL_TEXT},       {"slot", CELL_TEXT},     {"function", CELL_PLACE},
        {"conservative", CELL_FLAG}, {"interior", CELL_FLAG}, {0}};
    uint64_t tail = report->limit / 2, head = report->limit - tail, rows = 0;
    for (uint32_t at = 0; at < path->count; at += row_length(heap, path, at))
        rows++;
    report_value(report, (struct column){"steps", CELL_COUNT},
                 (union cell)NUMBER(count_pointers(heap, path->steps, path->count, 0)));
    report_value(
        report, (struct column){"conservative_steps", CELL_COUNT},
        (union cell)NUMBER(count_pointers(heap, path->steps, path->count, SNAPSHOT_CONSERVATIVE)));
    report_table(report, "path", columns);
    for (uint32_t row = 0, at = 0, number = 1; row < rows; row++) {
        uint32_t length = row_length(heap, path, at);
        if (row < head || rows - row <= tail)
            show_row(report, heap, path->steps + at, length, number);
        else if (row == head)
            report_note(report, "%11s", "...");
        number += count_pointers(heap, path->steps + at, length, 0);
        at += length;
    }
    report_omitted(report, rows);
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

bool show_why(struct report *report, const struct heap *heap, const char *word)
{
    struct search search = search_with_stacks_last(heap);
    uint32_t object = object_named(heap, &search, word);
    if (object != NONE && !is_address(word) && is_reached(&search, object)) {
        struct ways ways = find_ways(heap, &search, type_of(heap, object)->namesake);
        show_ways(report, heap, &ways);
        object = ways.at[0].example;
        ways_free(&ways);
    }
    if (object != NONE)
        explain(report, heap, &search, object);
    search_free(&search);
    return object != NONE;
}
