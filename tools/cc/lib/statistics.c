/* Boehm's statistics, from mf_stats. */
#include "statistics.h"

#include <gc/gc.h>
#include <mayfly.h>
#include <stdatomic.h>

/* The bytes allocated by the time that the latest cycle was first seen to have ended. */
static _Atomic uint64_t cycles_seen, allocated_by_then;

static struct mf_stats current(void)
{
    struct mf_stats stats;
    mf_stats(&stats);
    if (atomic_exchange(&cycles_seen, stats.cycles) != stats.cycles)
        allocated_by_then = stats.allocated_bytes;
    return stats;
}

void mf_cc_note_cycle(void)
{
    current();
}

void GC_get_heap_usage_safe(GC_word *heap, GC_word *unused, GC_word *unmapped, GC_word *since_cycle,
                            GC_word *total)
{
    struct mf_stats stats = current();
    uint64_t before = allocated_by_then;
    /* An object that nobody has touched is in use without being resident. */
    size_t size = stats.resident_bytes > stats.used_bytes ? stats.resident_bytes : stats.used_bytes;
    if (heap)
        *heap = size;
    if (unused)
        *unused = size - stats.used_bytes;
    if (unmapped)
        *unmapped = 0; /* pages that go back to the system leave the heap */
    if (since_cycle)
        *since_cycle = stats.allocated_bytes > before ? stats.allocated_bytes - before : 0;
    if (total)
        *total = stats.allocated_bytes;
}

enum figure { HEAP, UNUSED, UNMAPPED, SINCE_CYCLE, TOTAL, FIGURES };

static size_t usage(enum figure figure)
{
    GC_word all[FIGURES];
    GC_get_heap_usage_safe(all + HEAP, all + UNUSED, all + UNMAPPED, all + SINCE_CYCLE,
                           all + TOTAL);
    return all[figure];
}

size_t GC_get_heap_size(void)
{
    return usage(HEAP);
}

size_t GC_get_free_bytes(void)
{
    return usage(UNUSED);
}

size_t GC_get_unmapped_bytes(void)
{
    return usage(UNMAPPED);
}

size_t GC_get_bytes_since_gc(void)
{
    return usage(SINCE_CYCLE);
}

size_t GC_get_total_bytes(void)
{
    return usage(TOTAL);
}

size_t GC_get_memory_use(void)
{
    return current().used_bytes;
}

GC_word GC_get_gc_no(void)
{
    return current().cycles;
}

int GC_get_parallel(void)
{
    unsigned workers = current().workers;
    return workers ? (int)workers - 1 : 0;
}

GC_word *mf_cc_gc_no_(void)
{
    static _Thread_local GC_word copy;
    copy = GC_get_gc_no();
    return &copy;
}

int *mf_cc_parallel_(void)
{
    static _Thread_local int copy;
    copy = GC_get_parallel();
    return &copy;
}
