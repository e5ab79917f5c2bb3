/* Young cycles recycle a nursery inside the goal's headroom, small enough to stay in cache unless a
 * bigger one lets more objects die. When they cost more per allocated byte than full cycles alone
 * would, they are given up, and tried again later.
 *
 * Costs are in units of marking work per allocated byte. */
#include "collector/pacer.h"

#include "os/cpu.h"
#include "os/system.h"

#define NURSERY_PER_THREAD (4 * MIB)
#define LARGEST_NURSERY (128 * MIB)
#define CACHE_BYTES (24 * MIB)
#define WORK_IN_SHORT_STOP UINT64_C(8000000) /* about 5 ms on two cores */

enum {
    BYTES_PER_GREY = 256,      /* the default threshold is the nursery over this */
    NURSERY_PER_ROOT_BYTE = 8, /* keeps a cycle's fixed cost to a few percent */
    SHADE_WORK = 12,           /* the barrier's slow path */
    FAULT_WORK = 4000,         /* the first write to a protected page */
    LONGEST_BACKOFF = 26,
    EXHAUSTED_SHARE = 50,
    FULL_EVERY = 3, /* with a period */
};

static const double cold_memory_cost = 0.05; /* of allocating outside the cache */
static const double cheap_cycle = 0.01, costly_cycle = 0.04;
static const double large_time_share = 0.06;

static size_t smallest_nursery(const struct pacer *pacer)
{
    size_t for_roots = MIN(pacer->root_bytes * NURSERY_PER_ROOT_BYTE, LARGEST_NURSERY);
    return MAX(NURSERY_PER_THREAD * pacer->running, for_roots);
}

static size_t headroom(const struct pacer *pacer)
{
    return goal_headroom(&pacer->goal);
}

/* Cycles overrun further where threads outnumber cores, and plain stores should take little more
 * memory than Boehm's collector. */
static void set_goal(struct pacer *pacer)
{
    goal_set(&pacer->goal, (struct goal_terms){
                               .least = pacer->least_goal,
                               .capacity = pacer->settings.capacity,
                               .nursery = smallest_nursery(pacer),
                               .roots = pacer->old_root_bytes,
                               .growth = pacer->settings.growth,
                               .thrifty = pacer->settings.plain_stores || pacer->crowded,
                               .live_work = pacer->live_work,
                           });
}

static size_t largest_nursery(const struct pacer *pacer)
{
    return headroom(pacer) / 4 * 3;
}

static size_t full_runway(const struct pacer *pacer)
{
    return clamp(pacer->full_runway, headroom(pacer) / 16, headroom(pacer) / 4);
}

static size_t room_before_full(const struct pacer *pacer, size_t used)
{
    return subtract(pacer->goal.bytes - full_runway(pacer), used);
}

/* What young cycles have marked since the last full one. */
static uint64_t promoted_work(const struct pacer *pacer)
{
    return pacer->old_work - pacer->live_work;
}

struct plan pacer_plan_full(const struct pacer *pacer, size_t used)
{
    /* Near the limit, an allocation that fails asks for a cycle itself. */
    size_t shortest_gap = MAX(pacer->young_cycles ? 0 : headroom(pacer) / 16,
                              MIN(pacer->settings.capacity / EXHAUSTED_SHARE,
                                  subtract(pacer->goal.live / 64, headroom(pacer))));
    return (struct plan){
        .full = true,
        .mode = pacer->mode,
        .one_stop = pacer->one_stop_cycles,
        .remembers_slots = pacer->remembers_slots,
        .start_after = MAX(room_before_full(pacer, used), shortest_gap),
        .grey_threshold = SIZE_MAX,
        .runway = MAX(full_runway(pacer), 64 * KIB),
        .slack = headroom(pacer) / 8 + MIB,
        .has_head_start = pacer->spare_core,
        .work = pacer->live_work + (uint64_t)(pacer->kept_share * (double)promoted_work(pacer)),
    };
}

/* Under plain stores, a few old objects in the nursery have its pages read in every stop, although
 * they may be long dead. A full cycle is worth trying once the rescans that may be due to promoted
 * objects have cost as much as it will. */
static bool is_wasting_rescans(const struct pacer *pacer)
{
    return pacer->waste > pacer->old_work + pacer->root_bytes + pacer->old_root_bytes;
}

static struct plan make_plan(struct pacer *pacer, size_t used, size_t newborn)
{
    set_goal(pacer);
    pacer->nursery = MIN(MAX(pacer->nursery, smallest_nursery(pacer)), largest_nursery(pacer));
    struct plan plan = pacer_plan_full(pacer, used);
    size_t room = room_before_full(pacer, subtract(used, newborn));
    /* If a full cycle is due as soon as one has ended, young ones never show what they can do. */
    if (!pacer->young_cycles)
        pacer->nursery = MIN(pacer->nursery, MAX(room, smallest_nursery(pacer)));
    size_t nursery = MIN(pacer->nursery, room);
    bool full_is_due = nursery < pacer->nursery / 2 + 1 || is_wasting_rescans(pacer) ||
                       (pacer->settings.period && pacer->young_cycles + 1 >= FULL_EVERY);
    if (pacer->mode == MODE_GENERATIONAL && !full_is_due) {
        plan.full = false;
        plan.start_after = MAX(subtract(nursery, newborn), nursery / 4);
        plan.grey_threshold = pacer->nursery / BYTES_PER_GREY;
        size_t to_goal = subtract(pacer->goal.bytes, used + plan.start_after);
        plan.runway = MAX(clamp(to_goal, nursery / 8, nursery / 2), 64 * KIB);
        plan.work = pacer->young_work;
    }
    if (pacer->settings.period) {
        /* The verifier reads the whole heap and all roots in each cycle. */
        size_t gap = pacer->settings.period;
        gap += gap > 1 ? subtract(used, newborn) / 2 + pacer->root_bytes : 0;
        plan.start_after = MIN(pacer_plan_full(pacer, used).start_after, gap);
        plan.grey_threshold = SIZE_MAX;
    }
    if (pacer->settings.grey_threshold)
        plan.grey_threshold = pacer->settings.grey_threshold;
    return plan;
}

/* What the cycle's marking would have cost with no written pages to read. */
static uint64_t tracing_work(const struct cycle_report *report)
{
    return report->work - report->rescan_work;
}

static double cost_of_full_cycles(const struct pacer *pacer)
{
    return (double)pacer->old_work / ((double)(headroom(pacer) - full_runway(pacer)) + 1);
}

/* Young cycles also keep memory warm, but only the share of it that they free. */
static bool cost_more_than_full_cycles(const struct pacer *pacer, double young_cost, double freed)
{
    return young_cost >
           cost_of_full_cycles(pacer) +
               freed * (headroom(pacer) > CACHE_BYTES ? cold_memory_cost : cheap_cycle);
}

/* A program that does little with each byte gets through a small nursery so soon that even cheap
 * cycles take much of its time. */
static void adapt_nursery(struct pacer *pacer, double cost, double time_share)
{
    pacer->young_cost += (MIN(cost, costly_cycle) - pacer->young_cost) / 4;
    pacer->time_share += (MIN(time_share, 4 * large_time_share) - pacer->time_share) / 8;
    size_t most_for_time = MIN(2 * smallest_nursery(pacer), CACHE_BYTES);
    if (cost > costly_cycle)
        pacer->nursery *= 2;
    else if (pacer->time_share > large_time_share && pacer->nursery <= most_for_time)
        pacer->nursery = MIN(pacer->nursery + pacer->nursery / 8, most_for_time);
    else if (pacer->young_cost < cheap_cycle)
        pacer->nursery -= pacer->nursery / 8;
}

static void learn_from_young(struct pacer *pacer, const struct cycle_report *report)
{
    pacer->young_cycles++;
    pacer->young_work = report->work;
    pacer->old_work += tracing_work(report);
    pacer->waste += (uint64_t)((double)(report->rescan_work + report->faults * FAULT_WORK) *
                               (double)promoted_work(pacer) / (double)(pacer->old_work + 1));
    /* What survives is marked now, and brings the next full cycle nearer. */
    double bytes = (double)report->young_bytes + 1;
    double survived = (double)subtract(report->young_bytes, report->freed);
    double old_room = (double)subtract(headroom(pacer), pacer->nursery / 2) + 1;
    double cost =
        ((double)report->work + (double)report->shaded * SHADE_WORK +
         (double)report->faults * FAULT_WORK + survived * (double)pacer->old_work / old_room) /
        bytes;
    goal_note_cost(&pacer->goal, cost);

    /* Much of what the barrier shades may be temporaries. The next cycle remembers slots, and the
     * one after it shows whether that helps. */
    if (!pacer->remembers_slots && pacer->settings.may_remember_slots &&
        report->shaded >=
            MIN(pacer->nursery / BYTES_PER_GREY / 2, report->young_bytes / 512 + 64)) {
        pacer->remembers_slots = true;
        pacer->poor_cycles = 0;
        return;
    }

    bool could_grow = pacer->nursery < largest_nursery(pacer) * 2 / 3;
    adapt_nursery(pacer, cost, report->time_share);

    double freed = 1 - survived / bytes;
    if (!cost_more_than_full_cycles(pacer, cost, freed)) {
        pacer->poor_cycles = 0;
        if (pacer->young_cycles > 4)
            pacer->backoff = 0;
        return;
    }
    pacer->poor_cycles += freed < 1.0 / 16 ? 2 : 1;
    if (pacer->poor_cycles >= (could_grow ? 3U : 2U) && !pacer->settings.keep_barrier) {
        /* Under plain stores a try costs faults, and splits huge pages. */
        pacer->fulls_to_retry =
            pacer->settings.plain_stores ? MAX(pacer->backoff, 4) : pacer->backoff;
        pacer->mode = pacer->fulls_to_retry ? MODE_FULL_ONLY : MODE_LAST_FULL;
        pacer->backoff = MIN(3 * pacer->backoff + 2, LONGEST_BACKOFF);
    }
}

/* Under plain stores, what was allocated during marking and survived it may only have had the luck
 * of its timing. So up to half of a rise is put off, and counts when the next cycle finds it. */
static size_t live_after(const struct pacer *pacer, const struct cycle_report *report)
{
    size_t lucky =
        pacer->settings.plain_stores ? subtract(report->allocated_during, report->newborn) : 0;
    return report->live - MIN(subtract(report->live, pacer->goal.live) / 2, lucky);
}

/* Marking beside a program that writes old pages all over the heap may spare it no delay. Either
 * those pages are read again in stops that are nearly as long as all of the marking, or the program
 * crawls from fault to fault for longer than that. Faults hold up only the threads that take them,
 * so they are traded for nothing but a short stop. */
static bool was_futile(const struct cycle_report *report)
{
    uint64_t work = tracing_work(report);
    bool long_stops = !report->spare_core && report->stopped_work > work / 2;
    bool many_faults = work <= WORK_IN_SHORT_STOP && report->faults * FAULT_WORK > 3 * work;
    return report->stops > 1 && (long_stops || many_faults);
}

static void plan_one_stop_cycles(struct pacer *pacer, unsigned cycles)
{
    pacer->one_stop_cycles = cycles;
    pacer->fulls_to_retry = cycles + 2;
    pacer->mode = MODE_FULL_ONLY;
}

/* After two futile cycles in a row, some are marked in one stop. That ends early if live data
 * grows, and the stop with it. */
static void learn_from_stops(struct pacer *pacer, const struct cycle_report *report)
{
    if (pacer->one_stop_cycles) {
        bool outgrown = tracing_work(report) > pacer->most_work_in_stop;
        plan_one_stop_cycles(pacer, outgrown ? 0 : pacer->one_stop_cycles - 1);
        return;
    }
    pacer->futile_cycles = was_futile(report) ? pacer->futile_cycles + 1 : 0;
    if (pacer->futile_cycles >= 2 && !pacer->settings.keep_barrier) {
        plan_one_stop_cycles(pacer, MIN(4 * pacer->futile_cycles, LONGEST_BACKOFF));
        pacer->most_work_in_stop = MAX(4 * report->stopped_work, WORK_IN_SHORT_STOP);
    }
}

static void learn_from_full(struct pacer *pacer, const struct cycle_report *report)
{
    if (pacer->mode != MODE_GENERATIONAL)
        goal_note_cost(&pacer->goal, cost_of_full_cycles(pacer));
    if (pacer->mode == MODE_LAST_FULL) {
        pacer->mode = MODE_GENERATIONAL;
        pacer->poor_cycles = 1;
    } else if (pacer->mode == MODE_FULL_ONLY && !--pacer->fulls_to_retry) {
        pacer->mode = MODE_LAST_FULL;
    }
    learn_from_stops(pacer, report);
    /* While live data is being built, young cycles fail for a reason that will pass. */
    if (subtract(report->live, pacer->goal.live) > report->freed && !pacer->settings.plain_stores)
        pacer->backoff = 0;
    goal_note_live(&pacer->goal, live_after(pacer, report), report->lingering,
                   report->running > 1 || report->crowded);
    pacer->old_root_bytes = report->old_root_bytes;
    uint64_t work = tracing_work(report);
    uint64_t promoted = promoted_work(pacer) + 1;
    pacer->kept_share = (double)MIN(subtract(work, pacer->live_work), promoted) / (double)promoted;
    pacer->old_work = pacer->live_work = work;
    pacer->young_cycles = 0;
    pacer->waste = 0;

    /* Aim for workers to do it all: had they done half, the runway should have been twice. */
    double by_workers = (double)(report->work - report->assist_work) / (double)(report->work + 1);
    double wanted = (double)report->allocated_during * 1.125 / MAX(by_workers, 0.25);
    pacer->full_runway = report->spare_core ? (size_t)wanted : 0;
}

struct plan pacer_plan(struct pacer *pacer, const struct cycle_report *report)
{
    pacer->running = MAX(report->running, 1);
    pacer->least_goal = report->least_goal;
    pacer->spare_core = report->spare_core;
    pacer->crowded = report->crowded;
    pacer->root_bytes = (pacer->root_bytes * 3 + report->root_bytes) / 4;
    if (report->full)
        learn_from_full(pacer, report);
    else
        learn_from_young(pacer, report);
    return make_plan(pacer, report->used, report->newborn);
}

struct plan pacer_start(struct pacer *pacer, struct pacer_settings settings)
{
    *pacer = (struct pacer){.settings = settings, .running = 1, .kept_share = 1};
    return make_plan(pacer, 0, 0);
}

struct plan pacer_set_capacity(struct pacer *pacer, size_t capacity, size_t used)
{
    pacer->settings.capacity = capacity;
    return make_plan(pacer, used, 0);
}

uint64_t pacer_debt(const struct plan *plan, size_t allocated, uint64_t work_done)
{
    /* The further it has passed the estimate, the more is taken to be left: up to half as much
     * again. */
    uint64_t beyond = subtract(work_done, plan->work);
    uint64_t work = MAX(plan->work, work_done) + MIN(2 * beyond, work_done / 2);
    size_t start = plan->has_head_start ? plan->runway / 3 : 0;
    double owed =
        (double)work * (double)subtract(allocated, start) / (double)(plan->runway - start);
    return owed > (double)work_done ? (uint64_t)MIN(owed - (double)work_done, 1e18) : 0;
}

bool pacer_is_exhausted(size_t capacity, size_t live)
{
    return subtract(capacity, live) < capacity / EXHAUSTED_SHARE;
}
