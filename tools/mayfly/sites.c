/* Names sites and frames, and adds up samples. */
#include "sites.h"
#include "support.h"

#include <stdlib.h>
#include <string.h>

enum { DEEPEST_STACK = 32 };

static size_t frames_shown = 2;

void sites_set_frames(size_t frames)
{
    frames_shown = frames;
}

char *reached_by_type(const struct heap *heap, uint32_t object, const void *search)
{
    return is_reached(search, object) ? need(strdup(type_of(heap, object)->name)) : NULL;
}

void add_sites(struct changes *changes, enum side side, const struct heap *heap,
               site_filter *filter, const void *context)
{
    if (!heap->sample_count)
        return;
    struct symbols *symbols = symbols_open(heap->code, heap->code_count);
    char **names = new_array(heap->site_count, sizeof *names);
    progress_stage("naming sites", heap->sample_count);
    for (const struct sample *at = heap->samples; at < heap->samples + heap->sample_count; at++) {
        char *name = filter(heap, at->object, context);
        const struct site *site = &heap->sites[at->site];
        if (name && !names[at->site])
            names[at->site] = new_stack_name(symbols, site->addresses, site->depth, frames_shown);
        if (name)
            add_change(
                changes, name, names[at->site], side,
                (struct amount){at->weight, (int64_t)(at->weight * bytes_of(heap, at->object))});
        free(name);
        progress_show((uint64_t)(at - heap->samples));
    }
    for (uint32_t i = 0; i < heap->site_count; i++)
        free(names[i]);
    free(names);
    symbols_close(symbols);
}

void show_sites(struct report *report, const struct heap *heap, const char *title,
                site_filter *filter, const void *context)
{
    static struct column columns[] = {{"estimated_bytes", CELL_BYTES},
                                      {"objects", CELL_COUNT},
                                      {NULL, CELL_TEXT},
                                      {"site", CELL_PLACE},
                                      {0}};
    if (!heap->sample_count)
        return;
    struct changes changes = {0};
    add_sites(&changes, AFTER, heap, filter, context);
    merge_changes(&changes);
    uint64_t rows = 0;
    columns[2].key = title;
    report_table(report, "sites", columns);
    for (size_t i = 0; i < changes.count; i++) {
        const struct change *at = &changes.at[i];
        if (at->side[AFTER].objects && rows++ < report->limit)
            REPORT_ROW(report, NUMBER(at->side[AFTER].bytes), NUMBER(at->side[AFTER].objects),
                       TEXT(at->name), TEXT(at->site));
    }
    report_omitted(report, rows);
    free_changes(&changes);
}

/* The collector and the C library save their callers' registers, which are not theirs. */
static bool saves_for_caller(struct symbols *symbols, uint64_t address)
{
    struct source_frame frames[MOST_INLINED];
    symbols_find(symbols, address, frames);
    const char *module = frames->module ? basename(frames->module) : "";
    return strstr(module, "libmayfly.so") == module || strstr(module, "libc.so") == module;
}

char *new_frame_name(const struct heap *heap, uint32_t holder, uint32_t edge)
{
    const struct thread *thread = is_root(heap, holder) && is_on_stack(&heap->roots[holder])
                                      ? heap_thread_of(heap, holder)
                                      : NULL;
    if (!thread)
        return new_text("%s", "");
    struct symbols *symbols = symbols_open(heap->code, heap->code_count);
    uint64_t addresses[DEEPEST_STACK];
    size_t first = 0, count = symbols_unwind(symbols, &thread->stack,
                                             heap->address[holder] + offset_of(heap, edge),
                                             addresses, DEEPEST_STACK);
    while (first + 1 < count && saves_for_caller(symbols, addresses[first]))
        first++;
    char *stack = new_stack_name(symbols, addresses + first, count - first, frames_shown);
    char *name = new_text("%s%s", first ? "a call from " : "", stack);
    free(stack);
    symbols_close(symbols);
    return name;
}
