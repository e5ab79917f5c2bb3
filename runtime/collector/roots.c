/* Pins are counts beside their span, and ranges are a list with an index. Neither has a table that
 * must be rebuilt as it grows. */
#include "collector/roots.h"

#include "heap/spans.h"
#include "os/memory.h"
#include "os/sanitizers.h"
#include "threads/thread.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

enum { CELLS_PER_PIECE = 4096, RANGE_PIECE_BYTES = 16 * 1024 };

static _Atomic bool ever_pinned;

struct range {
    const char *start, *end;
    struct range *next, *previous;
};

/* The lock also keeps a range from being removed, and its memory freed, while it is read. */
static struct {
    pthread_mutex_t lock;
    void *index;
    struct range *first;
    struct range *cursor;
    size_t cursor_offset;
} ranges = {.lock = OS_BRIEF_MUTEX};

bool roots_pin(size_t object)
{
    struct block *span = heap_span_at(object);
    _Atomic uint32_t *pins = atomic_load(&span->pins);
    if (!pins) {
        _Atomic uint32_t *fresh = calloc(span->class->span_cells, sizeof *fresh);
        if (!fresh)
            return false;
        atomic_store(&ever_pinned, true);
        if (atomic_compare_exchange_strong(&span->pins, &pins, fresh))
            pins = fresh;
        else
            free(fresh);
    }
    return atomic_fetch_add(&pins[cell_index(span, object)], 1) != UINT32_MAX;
}

bool roots_unpin(size_t object)
{
    _Atomic uint32_t *count = roots_pin_count(object);
    return count && atomic_fetch_sub(count, 1) != 0;
}

bool roots_is_pinned(size_t object)
{
    _Atomic uint32_t *count = roots_pin_count(object);
    return count && atomic_load(count);
}

bool roots_visit_pins(size_t *block, void (*visit)(size_t object, void *context), void *context)
{
    if (!atomic_load(&ever_pinned))
        return true;
    for (size_t cells = 0; cells < CELLS_PER_PIECE; cells += 16) {
        const struct block *span = spans_next(*block, ANY_BLACK);
        if (!span)
            return true;
        *block = span->first + 1;
        _Atomic uint32_t *pins = atomic_load(&span->pins);
        for (size_t cell = 0; pins && cell < span->class->span_cells; cell++, cells++)
            if (atomic_load(&pins[cell]))
                visit(span_offset(span) + cell * span->class->bytes, context);
    }
    return false;
}

static void shade_pinned(size_t object, void *marks)
{
    shade_root_pointer(marks, heap.base + object);
}

bool roots_shade_some_pins(size_t *block, struct mark_buffer *marks)
{
    return roots_visit_pins(block, shade_pinned, marks);
}

void roots_lock(void)
{
    sanitizers_hide(true);
    thread_lock(&ranges.lock);
}

void roots_unlock(void)
{
    thread_unlock(&ranges.lock);
    sanitizers_hide(false);
}

static int compare_starts(const void *a, const void *b)
{
    const char *first = ((const struct range *)a)->start;
    const char *second = ((const struct range *)b)->start;
    return (first > second) - (first < second);
}

bool roots_add_range(const char *start, size_t bytes)
{
    roots_lock();
    struct range *range = malloc(sizeof *range);
    if (!range) {
        roots_unlock();
        return false;
    }
    *range = (struct range){start, start + bytes, ranges.first, NULL};
    struct range **entry = tsearch(range, &ranges.index, compare_starts);
    bool added = entry && *entry == range;
    if (added) {
        if (ranges.first)
            ranges.first->previous = range;
        ranges.first = range;
    } else if (entry) {
        (*entry)->end = range->end;
    }
    if (!added)
        free(range);
    roots_unlock();
    return entry;
}

static void move_cursor(struct range *range)
{
    ranges.cursor = range;
    ranges.cursor_offset = 0;
}

bool roots_remove_range(const char *start)
{
    roots_lock();
    struct range **entry = tfind(&(struct range){.start = start}, &ranges.index, compare_starts);
    struct range *range = entry ? *entry : NULL;
    if (range) {
        tdelete(range, &ranges.index, compare_starts);
        *(range->previous ? &range->previous->next : &ranges.first) = range->next;
        if (range->next)
            range->next->previous = range->previous;
        if (ranges.cursor == range)
            move_cursor(range->next);
    }
    roots_unlock();
    free(range);
    return entry;
}

void roots_rewind_ranges(void)
{
    roots_lock();
    move_cursor(ranges.first);
    roots_unlock();
}

bool roots_visit_ranges(os_range_fn *visit, void *context)
{
    roots_lock();
    for (size_t bytes = 0; ranges.cursor && bytes < RANGE_PIECE_BYTES; bytes += CACHE_LINE) {
        const struct range *range = ranges.cursor;
        const char *start = MIN(range->start + ranges.cursor_offset, range->end);
        const char *end = (const char *)round_up((uintptr_t)start + RANGE_PIECE_BYTES, WORD);
        end = MIN(end, range->end);
        visit(start, end, context);
        bytes += (size_t)(end - start);
        ranges.cursor_offset += (size_t)(end - start);
        if (end == range->end)
            move_cursor(range->next);
    }
    bool last = !ranges.cursor;
    roots_unlock();
    return last;
}

void roots_visit_all_ranges(os_range_fn *visit, void *context)
{
    for (const struct range *range = ranges.first; range; range = range->next)
        visit(range->start, range->end, context);
}
