/* Boehm's ranges of roots. They are removed by extent and Mayfly's by start, so they are listed. */
#include "lock.h"

#include <gc/gc.h>
#include <mayfly.h>
#include <stdlib.h>

static struct range {
    struct range *next;
    uintptr_t start, end;
} * ranges;

/* Mayfly knows a range by its start, so one that grows is added as its new part. */
static void add(uintptr_t start, uintptr_t end)
{
    if (start >= end)
        return;
    for (struct range *range = ranges; range; range = range->next)
        if (range->start == start) {
            add(range->end, end);
            return;
        }
    struct range *range = malloc(sizeof *range);
    if (!range)
        GC_abort_on_oom();
    *range = (struct range){ranges, start, end};
    ranges = range;
    if (mf_base((void *)start))
        mf_pin((void *)start);
    else
        mf_add_roots((void *)start, end - start);
}

void GC_add_roots(void *start, void *end)
{
    mf_cc_lock();
    add((uintptr_t)start, (uintptr_t)end);
    mf_cc_unlock();
}

void GC_remove_roots(void *start, void *end)
{
    mf_cc_lock();
    for (struct range **link = &ranges, *range; (range = *link);) {
        if (range->start < (uintptr_t)start || range->end > (uintptr_t)end) {
            link = &range->next;
            continue;
        }
        (mf_base((void *)range->start) ? mf_unpin : mf_remove_roots)((void *)range->start);
        *link = range->next;
        free(range);
    }
    mf_cc_unlock();
}

void GC_clear_roots(void)
{
    GC_remove_roots(NULL, (void *)UINTPTR_MAX);
}
