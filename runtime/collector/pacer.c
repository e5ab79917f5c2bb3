/* The heap may grow to a goal: live data plus headroom. Young cycles recycle a nursery inside that
 * headroom, small enough to stay in cache unless a bigger one lets more objects die. When they cost
 * more per allocated byte than full cycles alone would, they are given up, and tried again later.
 *
 * Costs are in units of marking work per allocated byte. */
#include "collector/pacer.h"

#include "os/cpu.h"
#include "os/system.h"

#define NURSERY_PER_THREAD (4 * MIB)
#define LARGEST_NURSERY (128 * MIB)
#define BASE_HEADROOM (8 * MIB) /* on top of the smallest nursery */
#define CACHE_BYTES (24 * MIB)

enum {
    BYTES_PER_GREY = 256,        /* the default threshold is the nursery over this */
    NURSERY_PER_ROOT_BYTE = 8,   /* keeps a cycle's fixed cost to a few percent */
    GROWTH_PER_BYTE_OF_WORK = 3, /* at a growth of 70%, some 20 bytes for a unit of work */
    SHADE_WORK = 12,             /* the barrier's slow path */
    FAULT_WORK = 4000,           /* the first write to a protected page */
    LEAST_GROWTH = 35,           /* in percent of live data, unless a growth is set */
    MOST_GROWTH = 80,
    THRIFTY_GROWTH = 70,
    CYCLES_OF_DOUBT = 5,
    LONGEST_BACKOFF = 26,
    EXHAUSTED_SHARE = 50,
    FULL_EVERY = 3, /* with a period */
};

static const double cold_memory_cost = 0.05; /* of allocating outside the cache */
static const double memory_cost = 0.032;     /* of as much headroom as there is live data */
static const double cheap_cycle = 0.01, costly_cycle = 0.04;

static size_t subtract(size_t a, size_t b)
{
    return a > b ? a - b : 0;
}

static size_t clamp(size_t value, size_t least, size_t most)
{
    return MAX(MIN(value, most), least);
}

static size_t smallest_nursery(const struct pacer *pacer)
{
    size_t for_roots = MIN(pacer->root_bytes * NURSERY_PER_ROOT_BYTE, LARGEST_NURSERY);
    return MAX(NURSERY_PER_THREAD * pacer->running, for_roots);
}

static size_t headroom(const struct pacer *pacer)
{
    return subtract(pacer->goal, pacer->live);
}

struct range {
    size_t least, most;
};

/* The headroom that live data may earn. The most keeps the heap within twice what explicit frees
 * would take. It is less where threads outnumber cores, since cycles then overrun further, and
 * under plain stores, to stay near what Boehm's collector would take. */
static struct range growth_range(const struct pacer *pacer)
{
    size_t data = pacer->live - pacer->lingering, percent = data / 100;
    if (pacer->settings.growth)
        return (struct range){percent * pacer->settings.growth / 2,
                              percent * pacer->settings.growth};
    if (pacer->settings.plain_stores || pacer->crowded)
        return (struct range){percent * LEAST_GROWTH, percent * THRIFTY_GROWTH};
    return (struct range){percent * LEAST_GROWTH, percent * MOST_GROWTH + MIN(data, BASE_HEADROOM)};
}

/* A growth that is set depends only on how many pointers the live data has. */
static size_t wanted_growth(const struct pacer *pacer)
{
    if (pacer->settings.growth)
        return pacer->live_work * pacer->settings.growth / GROWTH_PER_BYTE_OF_WORK;
    return subtract((size_t)(pacer->balance * (double)(pacer->live + 2 * BASE_HEADROOM)),
                    BASE_HEADROOM + smallest_nursery(pacer));
}

/* Garbage that lingers uses up the base headroom: the more room, the more would linger. */
static void set_goal(struct pacer *pacer)
{
    size_t base = pacer->live + subtract(BASE_HEADROOM, pacer->lingering) + smallest_nursery(pacer);
    struct range range = growth_range(pacer);
    size_t growth = clamp(wanted_growth(pacer), range.least, range.most);
    size_t doubted = subtract(pacer->live, pacer->trusted);
    double doubted_share = (double)doubted / (double)(pacer->live + 1);
    growth = subtract(growth, doubted + (size_t)((double)growth * doubted_share));
    size_t goal = MAX(base + growth, pacer->least_goal);
    /* A cycle may overrun its goal, but at the limit threads would wait for all of it. */
    size_t capacity = pacer->settings.capacity;
    pacer->goal = MIN(goal, capacity - subtract(capacity, pacer->live) / 4);
    pacer->ceiling = MAX(base + range.most, goal) / 16 * 17;
}

/* Twice the headroom halves the cost of marking. So the sum of that cost and a price for memory is
 * least where the two are equal, which is the square-root rule of Kirisame, Shenoy and Panchekha
 * (2022). This is a damped step of Newton's method towards that root. */
static void balance_headroom(struct pacer *pacer, double cost)
{
    double now = (double)headroom(pacer) / (double)(pacer->live + 2 * BASE_HEADROOM);
    pacer->balance = now + (MIN(cost / memory_cost, 4) - now) / 4;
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
    return subtract(pacer->goal - full_runway(pacer), used);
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
                                  subtract(pacer->live / 64, headroom(pacer))));
    return (struct plan){
        .full = true,
        .mode = pacer->mode,
        .one_stop = pacer->one_stop_cycles,
        .remembers_slots = pacer->remembers_slots,
        .start_after = MAX(room_before_full(pacer, used), shortest_gap),
        .grey_threshold = SIZE_MAX,
        .runway = MAX(full_runway(pacer), 64 * KIB),
        .slack = headroom(pacer) / 8 + MIB,
        .spare_core = pacer->spare_core,
        .work = pacer->live_work + (uint64_t)(pacer->kept_share * (double)promoted_work(pacer)),
    };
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
    bool full_is_due = nursery < pacer->nursery / 2 + 1 ||
                       (pacer->settings.period && pacer->young_cycles + 1 >= FULL_EVERY);
    if (pacer->mode == MODE_GENERATIONAL && !full_is_due) {
        plan.full = false;
        plan.start_after = MAX(subtract(nursery, newborn), nursery / 4);
        plan.grey_threshold = pacer->nursery / BYTES_PER_GREY;
        size_t to_goal = subtract(pacer->goal, used + plan.start_after);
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

static void learn_from_young(struct pacer *pacer, const struct cycle_report *report)
{
    pacer->young_cycles++;
    pacer->young_work = report->work;
    pacer->old_work += report->work - report->rescan_work;
    /* What survives is marked now, and brings the next full cycle nearer. */
    double bytes = (double)report->young_bytes + 1;
    double survived = (double)subtract(report->young_bytes, report->freed);
    double old_room = (double)subtract(headroom(pacer), pacer->nursery / 2) + 1;
    double cost =
        ((double)report->work + (double)report->shaded * SHADE_WORK +
         (double)report->faults * FAULT_WORK + survived * (double)pacer->old_work / old_room) /
        bytes;
    balance_headroom(pacer, cost);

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
    pacer->young_cost += (MIN(cost, costly_cycle) - pacer->young_cost) / 4;
    if (cost > costly_cycle)
        pacer->nursery *= 2;
    else if (pacer->young_cost < cheap_cycle)
        pacer->nursery -= pacer->nursery / 8;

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

/* What a cycle finds alive may be a chain of garbage that a passing word held, and the more room
 * that earns, the longer is the next chain. Such data comes and goes. So for some cycles after live
 * data has fallen, a rise earns no room, and even takes up what there was. */
static void learn_what_lasts(struct pacer *pacer, size_t live)
{
    if (live < pacer->live / 4 * 3)
        pacer->doubting_cycles = CYCLES_OF_DOUBT;
    else if (pacer->doubting_cycles)
        pacer->doubting_cycles--;
    pacer->trusted = pacer->doubting_cycles ? MIN(live, pacer->trusted / 8 * 9 + MIB) : live;
}

/* Under plain stores, what was allocated during marking and survived it may only have had the luck
 * of its timing. So up to half of a rise is put off, and counts when the next cycle finds it. */
static size_t live_after(const struct pacer *pacer, const struct cycle_report *report)
{
    size_t lucky =
        pacer->settings.plain_stores ? subtract(report->allocated_during, report->newborn) : 0;
    return report->live - MIN(subtract(report->live, pacer->live) / 2, lucky);
}

/* A program that writes old pages all over the heap has them read again in stops that are nearly as
 * long as all of the marking. If that is so twice in a row and no core is idle, marking beside the
 * program is futile, and is given up for a while. */
static void learn_from_stops(struct pacer *pacer, const struct cycle_report *report)
{
    if (pacer->one_stop_cycles) {
        pacer->one_stop_cycles--;
        return;
    }
    bool futile = report->stops > 1 && !report->spare_core &&
                  report->stopped_work > (report->work - report->rescan_work) / 2;
    pacer->futile_cycles = futile ? pacer->futile_cycles + 1 : 0;
    if (pacer->futile_cycles >= 2 && !pacer->settings.keep_barrier) {
        pacer->one_stop_cycles = MIN(4 * pacer->futile_cycles, LONGEST_BACKOFF);
        pacer->fulls_to_retry = pacer->one_stop_cycles + 2;
        pacer->mode = MODE_FULL_ONLY;
    }
}

static void learn_from_full(struct pacer *pacer, const struct cycle_report *report)
{
    size_t live = live_after(pacer, report);
    if (pacer->mode != MODE_GENERATIONAL)
        balance_headroom(pacer, cost_of_full_cycles(pacer));
    if (pacer->mode == MODE_LAST_FULL) {
        pacer->mode = MODE_GENERATIONAL;
        pacer->poor_cycles = 1;
    } else if (pacer->mode == MODE_FULL_ONLY && !--pacer->fulls_to_retry) {
        pacer->mode = MODE_LAST_FULL;
    }
    learn_from_stops(pacer, report);
    /* While live data is being built, young cycles fail for a reason that will pass. */
    if (subtract(report->live, pacer->live) > report->freed && !pacer->settings.plain_stores)
        pacer->backoff = 0;
    learn_what_lasts(pacer, live);
    pacer->live = live;
    pacer->lingering = MIN(report->lingering, live);
    uint64_t work = report->work - report->rescan_work;
    uint64_t promoted = promoted_work(pacer) + 1;
    pacer->kept_share = (double)MIN(subtract(work, pacer->live_work), promoted) / (double)promoted;
    pacer->old_work = pacer->live_work = work;
    pacer->young_cycles = 0;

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
    /* Workers on an idle core get a head start. */
    size_t start = plan->spare_core ? plan->runway / 3 : 0;
    double owed =
        (double)work * (double)subtract(allocated, start) / (double)(plan->runway - start);
    return owed > (double)work_done ? (uint64_t)MIN(owed - (double)work_done, 1e18) : 0;
}

bool pacer_is_exhausted(size_t capacity, size_t live)
{
    return subtract(capacity, live) < capacity / EXHAUSTED_SHARE;
}
