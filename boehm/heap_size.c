/* Boehm's largest size is of the objects' blocks alone, and may be tiny. The runtime's limit counts
 * its tables too, and its blocks are bigger. So that limit is set somewhat higher, for the pacer to
 * aim at, and the slow path of allocation enforces the program's. */
#include "heap_size.h"

#include "lock.h"
#include "stops.h"

#define HEADROOM (8 * MIB)

DEFINE_VARIABLE(GC_on_heap_resize_proc, on_heap_resize, NULL);

size_t heap_most;
bool heap_limit_is_stale;
static size_t least, reported;

/* The limit that the runtime started with, which is never raised. */
static size_t own_limit(void)
{
    static size_t limit;
    if (!GET(limit)) {
        struct mf_stats stats;
        mf_stats(&stats);
        SET(limit, stats.limit_bytes);
    }
    return GET(limit);
}

void heap_update_limit(void)
{
    SET(heap_limit_is_stale, false);
    size_t limit = own_limit(), bytes = GET(heap_most);
    if (bytes && bytes < limit)
        limit = MIN(limit, bytes + bytes / 8 + HEADROOM);
    mf_set_heap_limit(limit);
}

void GC_set_max_heap_size(GC_word bytes)
{
    GC_init();
    SET(heap_most, bytes);
    /* The runtime's limit changes between cycles, which a callback cannot wait for. */
    if (stop_is_ours)
        SET(heap_limit_is_stale, true);
    else
        heap_update_limit();
}

bool heap_could_hold(size_t bytes)
{
    return bytes <= own_limit() && (!GET(heap_most) || bytes <= GET(heap_most));
}

size_t heap_least(void)
{
    return GET(least);
}

static void set_least(size_t bytes)
{
    SET(least, bytes);
    mf_set_least_heap_(bytes);
    heap_report_size();
}

int GC_expand_hp(size_t bytes)
{
    GC_init();
    size_t wanted = GC_get_heap_size() + MIN(bytes, SIZE_MAX / 2);
    if (!heap_could_hold(wanted))
        return false;
    set_least(wanted);
    return true;
}

void heap_shrink(void)
{
    mf_release_();
    set_least(0);
}

/* An object that nobody has touched is in use without being resident. */
size_t heap_size(struct mf_usage_ usage)
{
    size_t size = MAX(usage.resident, GET(least));
    size_t most = GET(heap_most);
    return MAX(most ? MIN(size, most) : size, usage.used);
}

void heap_report_size(void)
{
    GC_on_heap_resize_proc report = GC_get_on_heap_resize();
    size_t size = GC_get_heap_size();
    if (!report || size == GET(reported))
        return;
    GC_alloc_lock();
    SET(reported, size);
    report(size);
    GC_alloc_unlock();
}
