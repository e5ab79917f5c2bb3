/* Boehm's calls that run the collector and hold it back. */
#include "collection.h"

#include "finalizers.h"
#include "heap_size.h"
#include "lock.h"
#include "start.h"
#include "stops.h"

static int never_stop(void)
{
    return false;
}

DEFINE_SETTING(GC_stop_func, stop_func, never_stop);
DEFINE_SETTING(int, force_unmap_on_gcollect, 0);

int GC_dont_gc;
int collection_prepared_for = -1;
static bool only_on_request, is_incremental;
static unsigned requests; /* that are being served */

bool collection_is_unwanted(void)
{
    return GET(GC_dont_gc) || (GET(only_on_request) && !GET(requests));
}

/* No stop happens while collections are unwanted. This keeps the runtime from trying. */
void collection_tell_runtime(void)
{
    static bool is_held;
    SET(collection_prepared_for, -1);
    if (is_held != collection_is_unwanted())
        (is_held = !is_held) ? mf_disable() : mf_enable();
}

void collection_prepare_slowly(void)
{
    start_runtime();
    GC_alloc_lock();
    int disabled = GET(GC_dont_gc);
    collection_tell_runtime();
    SET(collection_prepared_for, disabled);
    GC_alloc_unlock();
}

/* Under the lock, so that no stop is under way when it returns. The runtime hears of it at the next
 * slow allocation, which a short pair of calls seldom meets. */
void GC_disable(void)
{
    GC_alloc_lock();
    SET(GC_dont_gc, GET(GC_dont_gc) + 1);
    GC_alloc_unlock();
}

void GC_enable(void)
{
    GC_alloc_lock();
    if (GET(GC_dont_gc) > 0)
        SET(GC_dont_gc, GET(GC_dont_gc) - 1);
    GC_alloc_unlock();
    collection_prepare();
}

int GC_is_disabled(void)
{
    return GET(GC_dont_gc) != 0;
}

void GC_set_disable_automatic_collection(int wanted)
{
    SET(only_on_request, wanted != 0);
    collection_prepare_slowly();
}

int GC_get_disable_automatic_collection(void)
{
    return GET(only_on_request);
}

static void count_requests(int change)
{
    ADD(requests, change);
    collection_prepare_slowly();
}

bool collection_run_quietly(void)
{
    count_requests(1);
    bool is_allowed = !GC_is_disabled() && !stop_is_ours;
    if (is_allowed)
        mf_collect();
    count_requests(-1);
    return is_allowed;
}

bool collection_run(void)
{
    bool has_run = collection_run_quietly();
    if (!stop_is_ours)
        finalizers_poll();
    return has_run;
}

int GC_try_to_collect(GC_stop_func should_stop)
{
    if (GC_is_disabled() || should_stop() || !collection_run())
        return false;
    if (GC_get_force_unmap_on_gcollect())
        heap_shrink();
    heap_report_size();
    return true;
}

void GC_gcollect(void)
{
    GC_try_to_collect(GC_get_stop_func());
}

void GC_gcollect_and_unmap(void)
{
    collection_run();
    heap_shrink();
}

/* Cycles advance with allocation and in the background, so only finalizers are left to do here. */
int GC_collect_a_little(void)
{
    finalizers_poll();
    return false;
}

/* Mayfly is always incremental, but a program may count on hearing what it has asked for. */
void GC_enable_incremental(void)
{
    GC_init();
    SET(is_incremental, true);
}

int GC_is_incremental_mode(void)
{
    return GET(is_incremental);
}

void GC_start_incremental_collection(void)
{
    collection_prepare();
    if (GC_is_incremental_mode() && !GC_is_disabled())
        mf_request_full_cycle_();
}
