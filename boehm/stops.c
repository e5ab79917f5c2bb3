/* What the program hears of the runtime's stops.
 *
 * Young cycles are far more frequent than Boehm's collections, and programs such as Guile tidy all
 * their weak tables after each collection. So a cycle counts as a collection only if it is
 * full, if Boehm would have collected by now, or if the program has asked to hear of every one. */
#include "stops.h"

#include "allocation.h"
#include "collection.h"
#include "finalizers.h"
#include "heap_size.h"
#include "lock.h"
#include "roots.h"
#include "statistics.h"
#include "threads.h"
#include "toggles.h"

#include <time.h>

#define LEAST_BETWEEN_COLLECTIONS MIB
/* A program may be waiting for a link or a finalizer of an old object, which takes a full cycle.
 * One is asked for after enough allocation to pay for it. */
#define LEAST_BETWEEN_FULL_CYCLES (32 * MIB)
enum { BYTES_PER_LIVE_BYTE = 16 };

DEFINE_SETTING(GC_start_callback_proc, start_callback, NULL);
DEFINE_SETTING(GC_on_collection_event_proc, on_collection_event, NULL);
DEFINE_SETTING(GC_on_thread_event_proc, on_thread_event, NULL);
DEFINE_SETTING(GC_word, allocd_bytes_per_finalizer, 10000);

void *GC_least_plausible_heap_addr = (void *)UINTPTR_MAX, *GC_greatest_plausible_heap_addr;

_Thread_local bool stop_is_ours;

/* Guarded by the allocation lock. */
static struct {
    bool is_marking; /* from the first stop of a cycle until its marking ends */
    bool counts, has_stopped;
    uint64_t began_at;
    size_t finalizers;          /* registered, as of the last collection */
    uint64_t allocated_by_full; /* as of the last full cycle */
} stop;

static uint64_t now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

static bool boehm_would_collect(struct mf_usage_ usage)
{
    size_t room = heap_least() - MIN(usage.live, heap_least());
    size_t due = MAX(MAX(usage.live / 2, room), LEAST_BETWEEN_COLLECTIONS);
    size_t finalizers = GET(finalizers_registered) - stop.finalizers;
    return GC_get_bytes_since_gc() + finalizers * GC_get_allocd_bytes_per_finalizer() >= due;
}

static void plan_full_cycle(struct mf_usage_ usage, bool full)
{
    size_t period = LEAST_BETWEEN_FULL_CYCLES + BYTES_PER_LIVE_BYTE * usage.live + heap_least();
    bool is_due = usage.allocated - stop.allocated_by_full >= period;
    if (!full && is_due && (GET(finalizers_registered) || mf_link_count()))
        mf_request_full_cycle_();
    if (full || is_due)
        stop.allocated_by_full = usage.allocated;
}

static void tell(GC_EventType event)
{
    GC_on_collection_event_proc listener = GC_get_on_collection_event();
    if (listener)
        listener(event);
}

static void tell_of_threads(GC_EventType event)
{
    GC_on_thread_event_proc listener = GC_get_on_thread_event();
    for (struct thread *thread = NULL; listener && (thread = threads_next_other(thread));)
        listener(event, (void *)thread->id);
}

void stops_publish_heap(void)
{
    SET(GC_least_plausible_heap_addr, (void *)mf_the_heap_.base);
    SET(GC_greatest_plausible_heap_addr, (void *)(mf_the_heap_.base + mf_the_heap_.bytes));
}

static void begin_collection(bool full)
{
    struct mf_usage_ usage = mf_usage_();
    stop.began_at = full ? now() : 0;
    stop.counts = full || GC_get_on_collection_event() || boehm_would_collect(usage);
    plan_full_cycle(usage, full);
    stops_publish_heap();
    tell(GC_EVENT_START);
}

/* Crystal takes a lock in the start callback, and lets go of it once it has pushed its roots. So a
 * program that has both is called in pairs, around every attempt to stop. */
static void before_stopping(bool full)
{
    stop_is_ours = true;
    allocation_configure();
    bool is_first = !stop.is_marking;
    if (is_first)
        begin_collection(full);
    stop.is_marking = true;
    stop.has_stopped = false;
    GC_start_callback_proc callback = GC_get_start_callback();
    if (callback && ((is_first && stop.counts) || roots_have_hook()))
        callback();
    toggles_ask();
    tell(GC_EVENT_PRE_STOP_WORLD);
}

static void on_stopped(void)
{
    roots_expect_pushes(true);
    tell_of_threads(GC_EVENT_THREAD_SUSPENDED);
    tell(GC_EVENT_POST_STOP_WORLD);
    tell(GC_EVENT_MARK_START);
}

static void on_marking_ended(void)
{
    stop.is_marking = false;
    if (stop.counts) {
        statistics_count_collection();
        stop.finalizers = GET(finalizers_registered);
    }
}

static void before_resuming(void)
{
    stop.has_stopped = true;
    roots_expect_pushes(false);
    tell(GC_EVENT_MARK_END);
    tell(GC_EVENT_PRE_START_WORLD);
    tell_of_threads(GC_EVENT_THREAD_UNSUSPENDED);
}

/* The sweep goes on beside the program, which hears nothing of it. */
static void end_collection(bool full)
{
    tell(GC_EVENT_RECLAIM_START);
    tell(GC_EVENT_RECLAIM_END);
    if (full)
        statistics_count_time(now() - stop.began_at);
    tell(GC_EVENT_END);
}

static void on_resumed(bool full)
{
    if (!stop.has_stopped) {
        if (GC_get_start_callback())
            roots_call_hook();
        tell(GC_EVENT_POST_STOP_WORLD);
        tell(GC_EVENT_PRE_START_WORLD);
    }
    tell(GC_EVENT_POST_START_WORLD);
    if (!stop.is_marking)
        end_collection(full);
    stop_is_ours = false;
    allocation_configure();
    GC_alloc_unlock();
}

static bool may_stop(void)
{
    if (!lock_try())
        return false;
    if (!collection_is_unwanted())
        return true;
    /* Or a thread that awaits this cycle would wait until collections are wanted again. */
    collection_tell_runtime();
    GC_alloc_unlock();
    return false;
}

static void on_event(enum mf_event_ event, bool full)
{
    if (event == MF_WILL_STOP_)
        before_stopping(full);
    else if (event == MF_STOPPED_)
        on_stopped();
    else if (event == MF_MARKING_ENDED_)
        on_marking_ended();
    else if (event == MF_WILL_RESUME_)
        before_resuming();
    else if (event == MF_RESUMED_)
        on_resumed(full);
}

void stops_start(void)
{
    static const struct mf_hooks_ hooks = {.may_stop = may_stop,
                                           .event = on_event,
                                           .mark_roots = roots_mark,
                                           .sift_globals = roots_sift_globals};
    mf_require_plain_stores_("libgc.so.1");
    mf_set_hooks_(&hooks);
}
