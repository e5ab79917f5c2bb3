/* Boehm's statistics. They take no lock, since programs read them in callbacks. */
#include "statistics.h"

#include "allocation.h"
#include "heap_size.h"

#include <string.h>

GC_word GC_gc_no;
int GC_parallel;
DEFINE_VARIABLE(GC_word, non_gc_bytes, 0);

/* What the program has added to the totals itself. */
static struct {
    size_t allocated, freed;
} told;
/* The totals as of the last collection. */
static struct {
    size_t allocated, freed, swept;
} before;
static size_t largest_size;
static struct {
    bool is_wanted;
    uint64_t total;
} timing;

void GC_incr_bytes_allocd(size_t bytes)
{
    ADD(told.allocated, bytes);
}

void GC_incr_bytes_freed(size_t bytes)
{
    ADD(told.freed, bytes);
}

static size_t allocated(struct mf_usage_ usage)
{
    return usage.allocated + usage.reused + GET(told.allocated);
}

static size_t freed(struct mf_usage_ usage)
{
    return usage.freed + GET(told.freed);
}

/* Other threads' uncounted bytes may make a total seem to have fallen. */
static size_t excess(size_t total, size_t earlier)
{
    return total - MIN(earlier, total);
}

void statistics_count_collection(void)
{
    struct mf_usage_ usage = mf_usage_();
    SET(before.allocated, allocated(usage));
    SET(before.freed, freed(usage));
    SET(before.swept, usage.allocated - usage.used);
    ADD(GC_gc_no, 1);
}

GC_word GC_get_gc_no(void)
{
    return GET(GC_gc_no);
}

int GC_get_parallel(void)
{
    return GET(GC_parallel);
}

size_t GC_get_heap_size(void)
{
    return heap_size(mf_usage_());
}

size_t GC_get_free_bytes(void)
{
    struct mf_usage_ usage = mf_usage_();
    return heap_size(usage) - usage.used;
}

static size_t obtained(struct mf_usage_ usage)
{
    size_t bytes = MAX(usage.extent, heap_size(usage));
    if (bytes > GET(largest_size))
        SET(largest_size, bytes);
    return MAX(bytes, GET(largest_size));
}

size_t GC_get_obtained_from_os_bytes(void)
{
    return obtained(mf_usage_());
}

size_t GC_get_unmapped_bytes(void)
{
    struct mf_usage_ usage = mf_usage_();
    return obtained(usage) - heap_size(usage);
}

size_t GC_get_total_bytes(void)
{
    return allocated(mf_usage_());
}

size_t GC_get_bytes_since_gc(void)
{
    return excess(GC_get_total_bytes(), GET(before.allocated));
}

size_t GC_get_expl_freed_bytes_since_gc(void)
{
    return excess(freed(mf_usage_()), GET(before.freed));
}

size_t GC_get_memory_use(void)
{
    return mf_usage_().used;
}

MF_INLINE_ struct GC_prof_stats_s all_figures(void)
{
    struct mf_usage_ usage = mf_usage_();
    size_t full = obtained(usage), total = allocated(usage), swept = GET(before.swept);
    size_t since = excess(total, GET(before.allocated));
    return (struct GC_prof_stats_s){
        .heapsize_full = full,
        .free_bytes_full = full - usage.used,
        .unmapped_bytes = excess(full, heap_size(usage)),
        .bytes_allocd_since_gc = since,
        .allocd_bytes_before_gc = total - since,
        .non_gc_bytes = GC_get_non_gc_bytes(),
        .gc_no = GC_get_gc_no(),
        .markers_m1 = (GC_word)GC_get_parallel(),
        .bytes_reclaimed_since_gc = excess(usage.allocated - usage.used, swept),
        .reclaimed_bytes_before_gc = swept,
        .expl_freed_bytes_since_gc = excess(freed(usage), GET(before.freed)),
        .obtained_from_os_bytes = full,
    };
}

void GC_get_heap_usage_safe(GC_word *heap, GC_word *unused, GC_word *unmapped, GC_word *since,
                            GC_word *total)
{
    struct GC_prof_stats_s all = all_figures();
    if (heap)
        *heap = all.heapsize_full - all.unmapped_bytes;
    if (unused)
        *unused = all.free_bytes_full - all.unmapped_bytes;
    if (unmapped)
        *unmapped = all.unmapped_bytes;
    if (since)
        *since = all.bytes_allocd_since_gc;
    if (total)
        *total = all.bytes_allocd_since_gc + all.allocd_bytes_before_gc;
}

/* A newer header may have more fields, which then read as -1. */
size_t GC_get_prof_stats(struct GC_prof_stats_s *figures, size_t bytes)
{
    struct GC_prof_stats_s all = all_figures();
    size_t known = MIN(bytes, sizeof all);
    memset(mempcpy(figures, &all, known), 0xff, bytes - known);
    return known;
}

ALIAS(GC_get_prof_stats_unsafe, GC_get_prof_stats);

size_t GC_get_size_map_at(int bytes)
{
    return (unsigned)bytes < MF_INLINE_BYTES_ ? padded((size_t)bytes) : SIZE_MAX;
}

void GC_start_performance_measurement(void)
{
    SET(timing.is_wanted, true);
}

void statistics_count_time(uint64_t duration)
{
    if (GET(timing.is_wanted))
        ADD(timing.total, duration);
}

unsigned long GC_get_full_gc_total_time(void)
{
    return GET(timing.total) / 1000000;
}
