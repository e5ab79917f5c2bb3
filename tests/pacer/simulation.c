/* Runs the pacer against a model of a program: so much live data, and so much of what it allocates
 * surviving its first cycle. */
#include "collector/pacer.h"
#include "os/cpu.h"
#include "os/system.h"
#include "support/nodes.h"

#include <criterion/criterion.h>

TestSuite(pacer, .timeout = 60);

enum { WORK_PER_PAGE = 1000 };

struct program {
    size_t live;
    double survival;
    double work_per_byte;
    unsigned threads;
    bool spare_core, crowded;
    double shaded_per_byte; /* young objects that the barrier shades */
    double faults_per_byte; /* under plain stores, where each brings a page to rescan */
    double time_share;
    size_t lingering, root_bytes, old_root_bytes, least_goal;
};

struct simulation {
    struct pacer pacer;
    struct plan plan;
    size_t old, young; /* bytes in the heap */
    /* Since the last call of `simulate`. */
    size_t peak;
    uint64_t allocated, work;
    unsigned cycles, fulls;
};

static struct simulation start(struct pacer_settings settings)
{
    struct simulation simulation = {0};
    settings.capacity = settings.capacity ? settings.capacity : 1024 * GIB;
    simulation.plan = pacer_start(&simulation.pacer, settings);
    return simulation;
}

/* Assists make each cycle take just its runway. An allocation past the capacity forces a full one.
 */
static void run_cycle(struct simulation *s, struct program program)
{
    struct plan plan = s->plan;
    size_t room = s->pacer.settings.capacity - s->old - s->young;
    size_t before = MIN(plan.start_after, room);
    size_t during = MIN(plan.runway, room - before);
    bool full = plan.full || before == room;
    size_t condemned = s->young + before;
    size_t used = s->old + condemned;
    size_t marked = full ? MIN(program.live, used) : (size_t)((double)condemned * program.survival);
    s->old = full ? marked : s->old + marked;
    s->young = during;
    uint64_t work = (uint64_t)((double)marked * program.work_per_byte);
    size_t faults = full ? 0 : (size_t)((double)condemned * program.faults_per_byte);
    uint64_t rescan_work = faults * WORK_PER_PAGE;
    work += rescan_work;
    s->plan = pacer_plan(
        &s->pacer,
        &(struct cycle_report){.full = full,
                               .lingering = MIN(program.lingering, marked),
                               .shaded = (size_t)((double)condemned * program.shaded_per_byte),
                               .root_bytes = program.root_bytes,
                               .old_root_bytes = full ? program.old_root_bytes : 0,
                               .spare_core = program.spare_core,
                               .crowded = program.crowded,
                               .least_goal = program.least_goal,
                               .rescan_work = rescan_work,
                               .faults = faults,
                               .time_share = program.time_share,
                               .used = s->old + during,
                               .live = marked,
                               .young_bytes = condemned,
                               .freed = used - s->old,
                               .allocated_during = during,
                               .newborn = during,
                               .work = work,
                               .assist_work = program.spare_core ? 0 : work,
                               .running = program.threads});
    cr_assert(s->plan.full || plan.mode != MODE_FULL_ONLY, "rule 8");
    cr_assert(s->plan.full || s->plan.mode == MODE_GENERATIONAL);
    s->peak = MAX(s->peak, used + during);
    s->allocated += before + during;
    s->work += work;
    s->cycles++;
    s->fulls += full;
}

static void simulate(struct simulation *s, struct program program, uint64_t bytes)
{
    s->peak = s->allocated = s->work = s->cycles = s->fulls = 0;
    while (s->allocated < bytes) {
        run_cycle(s, program);
        cr_assert(s->cycles < 1000000, "the program makes no headway");
    }
}

/* Builds the live data, and then lets the pacer settle. */
static struct simulation settled(struct pacer_settings settings, struct program program)
{
    struct simulation s = start(settings);
    struct program building = program;
    building.survival = 1;
    simulate(&s, building, 2 * program.live);
    simulate(&s, program, 4 * program.live + 256 * MIB);
    return s;
}

static const struct program short_lived = {
    .live = 100 * MIB, .survival = 0.001, .work_per_byte = 0.5, .threads = 1};
static const struct program long_lived = {
    .live = 100 * MIB, .survival = 1, .work_per_byte = 0.5, .threads = 1};

Test(pacer, short_lived_objects_stay_in_a_small_nursery)
{
    struct simulation s = settled((struct pacer_settings){0}, short_lived);
    simulate(&s, short_lived, 10 * GIB);
    cr_assert(s.fulls <= 1);
    cr_assert(s.allocated / s.cycles <= 8 * MIB);
}

Test(pacer, the_nursery_doubles_while_cheap_cycles_take_much_of_the_time)
{
    struct program hurried = short_lived;
    hurried.time_share = 0.2;
    struct simulation s = settled((struct pacer_settings){0}, hurried);
    simulate(&s, hurried, GIB);
    cr_assert(s.pacer.nursery == 8 * MIB, "%zu KiB", s.pacer.nursery / KIB);
    simulate(&s, short_lived, GIB);
    cr_assert(s.pacer.nursery == 4 * MIB, "%zu KiB", s.pacer.nursery / KIB);
}

Test(pacer, young_cycles_are_given_up_when_all_survives_and_come_back)
{
    struct simulation s = settled((struct pacer_settings){0}, long_lived);
    simulate(&s, long_lived, 20 * GIB);
    cr_assert(s.fulls > s.cycles * 3 / 4, "%u of %u", s.fulls, s.cycles);
    simulate(&s, short_lived, 3 * GIB);
    simulate(&s, short_lived, GIB);
    cr_assert(s.fulls <= 1);
}

Test(pacer, a_set_grey_threshold_keeps_the_barrier_on)
{
    struct simulation s = start((struct pacer_settings){.grey_threshold = 9, .keep_barrier = true});
    for (int i = 0; i < 200; i++) {
        run_cycle(&s, long_lived);
        cr_assert(s.plan.mode == MODE_GENERATIONAL && s.plan.grey_threshold == 9);
    }
}

Test(pacer, growth_trades_memory_for_work)
{
    struct simulation tight = settled((struct pacer_settings){.growth = 25}, long_lived);
    struct simulation loose = settled((struct pacer_settings){.growth = 300}, long_lived);
    simulate(&tight, long_lived, 20 * GIB);
    simulate(&loose, long_lived, 20 * GIB);
    cr_assert(tight.peak < 150 * MIB && loose.peak > 380 * MIB);
    cr_assert(tight.work > 4 * loose.work);
}

Test(pacer, headroom_follows_the_cost_of_marking_unless_a_growth_is_set)
{
    struct pacer_settings automatic = {0}, fixed = {.growth = 70};
    struct program medium = short_lived;
    medium.survival = 0.01;
    size_t cheap = settled(automatic, short_lived).pacer.goal.bytes;
    size_t between = settled(automatic, medium).pacer.goal.bytes;
    size_t dear = settled(automatic, long_lived).pacer.goal.bytes;
    cr_assert(cheap < 150 * MIB && dear > 195 * MIB, "%zu and %zu MiB", cheap / MIB, dear / MIB);
    cr_assert(between > cheap + 10 * MIB && between < dear, "%zu MiB", between / MIB);
    struct program crowded = long_lived;
    crowded.crowded = true;
    cr_assert(settled(automatic, crowded).pacer.goal.bytes < dear - 10 * MIB);
    cr_assert(settled(fixed, short_lived).pacer.goal.bytes ==
              settled(fixed, long_lived).pacer.goal.bytes);
}

Test(pacer, young_cycles_that_free_nothing_are_given_up_though_marking_is_cheap)
{
    struct program buffers = long_lived;
    buffers.work_per_byte = 0.01;
    struct simulation s = settled((struct pacer_settings){0}, buffers);
    simulate(&s, buffers, 20 * GIB);
    cr_assert(s.fulls > s.cycles * 3 / 4, "%u of %u", s.fulls, s.cycles);
}

Test(pacer, memory_follows_live_data_and_work_follows_allocation)
{
    for (uint64_t seed = 0; seed < 300; seed++) {
        uint64_t random = seed;
        struct program program = {
            .live = (size_t)(1 + next_random(&random) % 16) * MIB << next_random(&random) % 10,
            .survival = 1.0 / (double)(1 << next_random(&random) % 10),
            .work_per_byte = (double)(1 + next_random(&random) % 64) / 64,
            .threads = 1 + (unsigned)(next_random(&random) % 4),
        };
        struct simulation s = settled((struct pacer_settings){0}, program);
        simulate(&s, program, 10 * program.live + GIB);
        size_t bound = program.live + program.live * 9 / 10 + (20 + 6 * program.threads) * MIB;
        cr_assert(s.peak <= bound, "seed %lu: %zu MiB for %zu live", seed, s.peak / MIB,
                  program.live / MIB);
        cr_assert((double)s.work <= 2.5 * program.work_per_byte * (double)s.allocated, "seed %lu",
                  seed);
    }
}

Test(pacer, near_the_limit_cycles_come_sooner_but_not_back_to_back)
{
    struct pacer_settings settings = {.capacity = 110 * MIB};
    struct simulation s = settled(settings, long_lived);
    simulate(&s, long_lived, GIB);
    cr_assert(s.pacer.goal.bytes > 106 * MIB && s.peak + MIB < settings.capacity);
    cr_assert(s.allocated / s.fulls >= 5 * MIB);
    cr_assert(!pacer_is_exhausted(110 * MIB, 100 * MIB) &&
              pacer_is_exhausted(101 * MIB, 100 * MIB));
}

Test(pacer, many_shaded_temporaries_make_the_barrier_remember_slots)
{
    struct pacer_settings settings = {.may_remember_slots = true};
    struct program program = short_lived;
    cr_assert(!settled(settings, program).plan.remembers_slots);
    program.shaded_per_byte = 0.01;
    cr_assert(settled(settings, program).plan.remembers_slots);
    cr_assert(!settled((struct pacer_settings){0}, program).plan.remembers_slots);
}

Test(pacer, large_roots_make_cycles_rarer)
{
    struct program program = short_lived;
    program.root_bytes = 4 * MIB;
    struct simulation s = settled((struct pacer_settings){0}, program);
    simulate(&s, program, 10 * GIB);
    cr_assert(s.allocated / s.cycles >= 4 * program.root_bytes);
}

Test(pacer, roots_that_only_full_cycles_read_earn_their_size_in_headroom)
{
    struct program program = long_lived;
    program.old_root_bytes = 10 * program.live;
    struct simulation s = settled((struct pacer_settings){0}, program);
    simulate(&s, program, 20 * program.old_root_bytes);
    cr_assert(s.allocated / s.fulls >= program.old_root_bytes / 2);
    cr_assert(s.peak <= program.old_root_bytes + 3 * program.live);
}

Test(pacer, what_is_known_to_be_garbage_earns_no_headroom)
{
    struct program program = long_lived;
    program.lingering = program.live;
    cr_assert(settled((struct pacer_settings){0}, program).pacer.goal.bytes <
              program.live + 16 * MIB);
}

Test(pacer, a_full_cycle_starts_early_enough_for_an_idle_core)
{
    struct program program = long_lived;
    struct simulation crowded = settled((struct pacer_settings){0}, program);
    program.spare_core = true;
    struct simulation roomy = settled((struct pacer_settings){0}, program);
    cr_assert(pacer_plan_full(&roomy.pacer, 0).runway > pacer_plan_full(&crowded.pacer, 0).runway);
}

Test(pacer, the_goal_is_never_under_what_the_program_asked_for)
{
    struct program program = long_lived;
    program.least_goal = GIB;
    cr_assert(settled((struct pacer_settings){0}, program).pacer.goal.bytes == GIB);
}

Test(pacer, young_cycles_are_given_up_when_many_old_pages_are_written)
{
    struct program program = short_lived;
    program.faults_per_byte = 1.0 / 4096;
    struct simulation s = settled((struct pacer_settings){.plain_stores = true}, program);
    simulate(&s, program, 20 * GIB);
    cr_assert(s.fulls > s.cycles * 3 / 4, "%u of %u", s.fulls, s.cycles);
}

Test(pacer, rescans_bring_a_full_cycle_if_that_is_cheap)
{
    struct program program = short_lived;
    program.faults_per_byte = 1.0 / MIB;
    struct simulation large = settled((struct pacer_settings){.plain_stores = true}, program);
    simulate(&large, program, GIB);
    program.live = 64 * KIB;
    struct simulation small = settled((struct pacer_settings){.plain_stores = true}, program);
    simulate(&small, program, GIB);
    cr_assert(large.fulls <= 1 && small.fulls > small.cycles / 16, "%u and %u", large.fulls,
              small.fulls);
}

Test(pacer, a_full_cycle_expects_no_work_for_what_has_died_since_it_was_promoted)
{
    struct program program = short_lived;
    program.survival = 0.05;
    struct simulation s = settled((struct pacer_settings){0}, program);
    simulate(&s, program, 8 * GIB);
    while (!s.plan.full)
        run_cycle(&s, program);
    cr_assert(s.pacer.old_work > s.pacer.live_work * 3 / 2 && s.plan.work == s.pacer.live_work);
}

Test(pacer, debt_spreads_the_work_over_the_runway)
{
    struct plan plan = {.runway = 1000, .work = 8000};
    cr_assert(pacer_debt(&plan, 0, 0) == 0);
    cr_assert(pacer_debt(&plan, 250, 0) == 2000);
    cr_assert(pacer_debt(&plan, 250, 3000) == 0);
    cr_assert(pacer_debt(&plan, 900, 7500) == 0, "it is on time to the end");
    cr_assert(pacer_debt(&plan, 1000, 9000) > 0, "the estimate was too low");
    plan.has_head_start = true;
    cr_assert(pacer_debt(&plan, 250, 0) == 0 && pacer_debt(&plan, 1000, 0) == 8000);
}

/* As with a queue whose old nodes some thread holds, but for every fourth full cycle. */
Test(pacer, garbage_that_looks_alive_earns_no_room)
{
    struct program queue = {.live = MIB, .survival = 1, .work_per_byte = 0.5, .threads = 2};
    struct simulation s = settled((struct pacer_settings){0}, queue);
    for (unsigned first = s.fulls; s.fulls < first + 40;) {
        s.peak = s.fulls < first + 8 ? 0 : s.peak;
        queue.live = s.fulls % 4 ? GIB : MIB;
        run_cycle(&s, queue);
    }
    cr_assert(s.peak < 96 * MIB, "%zu MiB", s.peak / MIB);
}

Test(pacer, one_thread_that_builds_its_data_again_earns_room_at_once)
{
    struct simulation s = settled((struct pacer_settings){0}, long_lived);
    struct program program = long_lived;
    program.live = MIB;
    for (unsigned first = s.fulls; s.fulls < first + 4; run_cycle(&s, program)) {
        program.live = s.fulls == first ? MIB : GIB;
        cr_assert(s.pacer.goal.trusted == s.pacer.goal.live);
    }
}

/* A full cycle under plain stores, during which the program allocated half as much as is alive. */
static struct plan plan_after_busy_full_cycle(struct pacer *pacer, size_t used)
{
    return pacer_plan(pacer, &(struct cycle_report){.full = true,
                                                    .live = 64 * MIB,
                                                    .used = used,
                                                    .allocated_during = 32 * MIB,
                                                    .work = 8000000,
                                                    .spare_core = true});
}

Test(pacer, data_that_every_cycle_finds_counts_as_live)
{
    struct simulation s = start((struct pacer_settings){.plain_stores = true});
    for (int i = 0; i < 8; i++)
        plan_after_busy_full_cycle(&s.pacer, 64 * MIB);
    cr_assert(s.pacer.goal.live > 63 * MIB, "%zu MiB", s.pacer.goal.live / MIB);
}

static struct plan plan_after_stops(struct pacer *pacer, uint64_t stopped_work, bool spare_core)
{
    return pacer_plan(pacer, &(struct cycle_report){.full = true,
                                                    .live = 64 * MIB,
                                                    .used = 64 * MIB,
                                                    .work = 8000000,
                                                    .stopped_work = stopped_work,
                                                    .spare_core = spare_core,
                                                    .stops = 3});
}

Test(pacer, marking_beside_the_program_is_given_up_while_it_spares_no_delay)
{
    struct simulation s = start((struct pacer_settings){.plain_stores = true});
    for (int i = 0; i < 8; i++) {
        cr_assert_not(plan_after_stops(&s.pacer, 100000, false).one_stop);
        cr_assert_not(plan_after_stops(&s.pacer, 6000000, true).one_stop);
    }
    cr_assert_not(plan_after_stops(&s.pacer, 6000000, false).one_stop);
    struct plan plan = plan_after_stops(&s.pacer, 6000000, false);
    cr_assert(plan.one_stop && plan.full);
    for (int cycles = 0; plan.one_stop; cycles++) {
        cr_assert(cycles < 30, "it is never tried again");
        plan = plan_after_stops(&s.pacer, 8000000, false);
    }
    cr_assert_not(plan_after_stops(&s.pacer, 100000, false).one_stop);
}

static struct plan plan_after_faults(struct pacer *pacer, uint64_t work, size_t faults)
{
    return pacer_plan(pacer, &(struct cycle_report){.full = true,
                                                    .live = 64 * MIB,
                                                    .used = 64 * MIB,
                                                    .work = work,
                                                    .stopped_work = faults ? 100000 : work,
                                                    .faults = faults,
                                                    .spare_core = true,
                                                    .stops = faults ? 2 : 1});
}

Test(pacer, many_faults_are_traded_only_for_a_short_stop)
{
    struct simulation s = start((struct pacer_settings){.plain_stores = true});
    for (int i = 0; i < 8; i++)
        cr_assert_not(plan_after_faults(&s.pacer, 2000000, 500).one_stop, "they are few");
    for (int i = 0; i < 8; i++)
        cr_assert_not(plan_after_faults(&s.pacer, 40000000, 100000).one_stop, "it would be long");
    cr_assert_not(plan_after_faults(&s.pacer, 2000000, 5000).one_stop);
    cr_assert(plan_after_faults(&s.pacer, 2000000, 5000).one_stop);
    cr_assert(plan_after_faults(&s.pacer, 4000000, 0).one_stop);
    cr_assert_not(plan_after_faults(&s.pacer, 10000000, 0).one_stop, "live data has grown");
    for (int cycles = 0; plan_after_faults(&s.pacer, 10000000, 500).full; cycles++)
        cr_assert(cycles < 2, "young cycles are not tried again");
}

Test(pacer, a_young_cycle_follows_a_full_one_that_left_little_room)
{
    struct simulation s = start((struct pacer_settings){.plain_stores = true});
    for (int i = 0; i < 8; i++)
        plan_after_busy_full_cycle(&s.pacer, 64 * MIB);
    s.pacer.nursery = GIB;
    size_t used = s.pacer.goal.bytes - pacer_plan_full(&s.pacer, 0).runway - 8 * MIB;
    cr_assert_not(plan_after_busy_full_cycle(&s.pacer, used).full);
}
