/* Keeps the pacer, feeds it measurements, and publishes what it plans. */
#include "collector/schedule.h"

#include "collector/events.h"
#include "finalizers/lingering.h"
#include "grey/marker.h"
#include "heap/allocator.h"
#include "heap/sweep.h"
#include "threads/cores.h"
#include "threads/peers.h"
#include "threads/thread.h"

/* Guarded by the cycle lock. */
static struct {
    _Alignas(CACHE_LINE) struct pacer pacer;
    struct plan plan;
    enum trigger trigger;
    unsigned cores, running;
    uint64_t began_at, ended_at, cpu_time_before, flipped_total, freed_before;
    size_t young_bytes, shaded, used_before;
} own;

/* Written by the holder of the cycle lock. Readers may see parts of two plans, which does no
 * harm. */
static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t due_total;
    _Atomic uint64_t grey_threshold;
    bool manual; /* fixed */
    _Atomic uint64_t fulls_begun, fulls_ended;
    _Atomic uint64_t began_total, began_work, runway, slack, work, full, has_head_start;
    _Atomic uint64_t live, goal, ceiling, full_ended_at, full_duration, fruitless_idle_cycles;
} shown;

/* Written by any thread. */
static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t fulls_wanted;
    _Atomic enum trigger wanted_by;
    _Atomic uint64_t disabled, least_goal;
    _Alignas(CACHE_LINE) _Atomic uint64_t grey;
    _Alignas(CACHE_LINE) _Atomic uint64_t assist_work;
} told;

static uint64_t get(_Atomic uint64_t *value)
{
    return atomic_load_explicit(value, memory_order_relaxed);
}

static void set(_Atomic uint64_t *value, uint64_t to)
{
    atomic_store_explicit(value, to, memory_order_relaxed);
}

static void show_plan(void)
{
    set(&shown.due_total, shown.manual ? UINT64_MAX : allocator_total() + own.plan.start_after);
    set(&shown.grey_threshold, shown.manual ? UINT64_MAX : own.plan.grey_threshold);
    set(&shown.live, own.pacer.goal.live);
    set(&shown.goal, own.pacer.goal.bytes);
    set(&shown.ceiling, own.pacer.goal.ceiling);
}

void schedule_start(struct pacer_settings settings, unsigned cores, bool manual)
{
    own.cores = cores;
    shown.manual = manual;
    own.plan = pacer_start(&own.pacer, settings);
    set(&shown.runway, own.plan.runway);
    set(&shown.full_ended_at, os_now());
    schedule_count_running(1);
    show_plan();
}

bool schedule_is_manual(void)
{
    return shown.manual;
}

static bool full_is_wanted(void)
{
    return atomic_load(&told.fulls_wanted) > atomic_load(&shown.fulls_begun);
}

void schedule_set_capacity(size_t bytes)
{
    own.plan = pacer_set_capacity(&own.pacer, bytes, allocator_used_bytes());
    show_plan();
}

void schedule_set_least_goal(size_t bytes)
{
    set(&told.least_goal, bytes);
}

void schedule_hasten(void)
{
    if (!shown.manual)
        set(&shown.due_total, 0);
}

void schedule_disable(void)
{
    atomic_fetch_add(&told.disabled, 1);
}

bool schedule_enable(void)
{
    uint64_t count = get(&told.disabled);
    while (count && !atomic_compare_exchange_weak(&told.disabled, &count, count - 1))
        continue;
    return count;
}

bool schedule_is_disabled(void)
{
    return get(&told.disabled) || threads_are_unlistable();
}

enum trigger schedule_due(void)
{
    if (schedule_is_disabled())
        return TRIGGER_NONE;
    if (full_is_wanted())
        return atomic_load(&told.wanted_by);
    if (get(&told.grey) >= get(&shown.grey_threshold))
        return TRIGGER_GREY;
    return allocator_total() >= get(&shown.due_total) ? TRIGGER_HEAP : TRIGGER_NONE;
}

uint64_t schedule_fulls_begun(void)
{
    return atomic_load(&shown.fulls_begun);
}

uint64_t schedule_full(enum trigger trigger)
{
    uint64_t ticket = schedule_fulls_begun() + 1;
    atomic_store(&told.wanted_by, trigger);
    uint64_t wanted = atomic_load(&told.fulls_wanted);
    while (wanted < ticket && !atomic_compare_exchange_weak(&told.fulls_wanted, &wanted, ticket))
        continue;
    return ticket;
}

bool schedule_has_served(uint64_t ticket)
{
    return atomic_load(&shown.fulls_ended) >= ticket;
}

void schedule_prefer_young(void)
{
    own.plan.full = own.plan.mode != MODE_GENERATIONAL;
}

struct plan schedule_begin(enum trigger trigger, bool must_be_full)
{
    own.used_before = allocator_used_bytes();
    if (!own.plan.full && (must_be_full || full_is_wanted()))
        own.plan = pacer_plan_full(&own.pacer, own.used_before);
    if (own.plan.full) {
        atomic_fetch_add(&shown.fulls_begun, 1);
        own.cpu_time_before = os_process_cpu_time();
    }
    own.trigger = trigger;
    own.began_at = os_now();
    own.freed_before = sweep_freed_bytes();
    set(&shown.began_total, allocator_total());
    set(&shown.began_work, marker_total_work());
    set(&shown.runway, own.plan.runway);
    set(&shown.has_head_start, own.plan.has_head_start);
    set(&shown.slack, own.plan.slack);
    set(&shown.work, own.plan.work);
    set(&shown.full, own.plan.full);
    set(&told.assist_work, 0);
    return own.plan;
}

void schedule_flip(void)
{
    uint64_t total = allocator_total();
    own.young_bytes = subtract(total, own.flipped_total);
    own.flipped_total = total;
    own.shaded = atomic_exchange_explicit(&told.grey, 0, memory_order_relaxed);
}

void schedule_count_running(unsigned threads)
{
    own.running = MIN(threads, own.cores);
    cores_note_running(threads, own.cores);
}

static void record_full(const struct cycle_report *report, uint64_t now)
{
    bool fruitless = own.trigger == TRIGGER_IDLE && report->freed < own.used_before / 4;
    set(&shown.fruitless_idle_cycles, fruitless ? get(&shown.fruitless_idle_cycles) + 1 : 0);
    set(&shown.full_ended_at, now);
    /* Not the time in which the process was stopped, or had no core. */
    uint64_t cpu_time = os_process_cpu_time() - own.cpu_time_before;
    set(&shown.full_duration, MIN(now - own.began_at, cpu_time));
}

bool schedule_is_awaited(void)
{
    return atomic_load(&told.fulls_wanted) > atomic_load(&shown.fulls_ended);
}

static void measure(struct cycle_report *report)
{
    uint64_t total = allocator_total();
    report->full = get(&shown.full);
    report->used = allocator_used_bytes();
    report->live = sweep_black_bytes();
    report->lingering = lingering_bytes(report->live);
    report->young_bytes = own.young_bytes;
    report->freed = (size_t)MAX((int64_t)(sweep_freed_bytes() - own.freed_before), 0);
    report->allocated_during = total - MIN(get(&shown.began_total), total);
    report->newborn = subtract(total, own.flipped_total);
    report->least_goal = get(&told.least_goal);
    report->shaded = own.shaded;
    report->work = MAX(marker_total_work() - get(&shown.began_work), report->rescan_work);
    report->assist_work = MIN(get(&told.assist_work), report->work);
    report->running = own.running;
    report->spare_core = own.running < own.cores;
    report->crowded = cores_are_crowded();
}

struct plan schedule_end(struct cycle_report *report)
{
    uint64_t now = os_now();
    measure(report);
    report->time_share = (double)(now - own.began_at) / (double)(now - own.ended_at + 1);
    own.ended_at = now;
    own.pacer.settings.capacity = pages_capacity(); /* the default limit moves */
    own.plan = pacer_plan(&own.pacer, report);
    show_plan();
    events_cycle(report, own.trigger, own.pacer.goal.bytes, now - own.began_at);
    if (report->full) {
        record_full(report, now);
        atomic_fetch_add(&shown.fulls_ended, 1);
    }
    return own.plan;
}

bool schedule_count_grey(size_t objects)
{
    uint64_t before = atomic_fetch_add_explicit(&told.grey, objects, memory_order_relaxed);
    uint64_t threshold = get(&shown.grey_threshold);
    return before < threshold && before + objects >= threshold;
}

void schedule_count_assist(size_t work)
{
    atomic_fetch_add_explicit(&told.assist_work, work, memory_order_relaxed);
}

struct progress schedule_progress(void)
{
    struct plan plan = {.runway = get(&shown.runway),
                        .has_head_start = get(&shown.has_head_start),
                        .work = get(&shown.work)};
    size_t allocated = (size_t)MAX((int64_t)(allocator_total() - get(&shown.began_total)), 0);
    uint64_t done = (uint64_t)MAX((int64_t)(marker_total_work() - get(&shown.began_work)), 0);
    return (struct progress){
        .full = get(&shown.full),
        .work_done = done,
        .work_expected = plan.work,
        .debt = pacer_debt(&plan, allocated, done),
        .overrun = subtract(allocated, plan.runway),
        .slack = get(&shown.slack),
    };
}

struct history schedule_history(void)
{
    return (struct history){get(&shown.live),          get(&shown.goal),
                            get(&shown.ceiling),       get(&shown.full_ended_at),
                            get(&shown.full_duration), (unsigned)get(&shown.fruitless_idle_cycles)};
}
