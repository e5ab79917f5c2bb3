/* Marking on the fly: the threads are never all stopped, and the barrier sees to it that no black
 * object points to a white one. A full cycle begins with
 *
 *   1 DISARM  Handshake: barrier off. DROP the grey set. Nothing counts as black now.
 *
 * Then, for both kinds:
 *
 *   2 ARM     Handshake: barrier on for every slot; in a full cycle, with the other black.
 *   3 FLIP    Handshake: take the other young colour, give up runs, shade own roots, flush.
 *   4 MARK    Once all have answered, shade from the remembered slots or a full cycle's ROOTS,
 *             and drain the grey set.
 *   5 RESCAN  Handshake: shade own roots again. Then the GLOBALS. If anything was shaded, to 4.
 *
 * Objects born after step 3 are neither scanned nor swept by this cycle. */
#include "collector/way.h"

#include "collector/answer.h"
#include "collector/colours.h"
#include "collector/features.h"
#include "collector/globals.h"
#include "collector/large_roots.h"
#include "collector/overflow.h"
#include "collector/roots.h"
#include "collector/schedule.h"
#include "fibers/suspended.h"
#include "grey/marker.h"
#include "grey/remembered.h"
#include "os/assert.h"
#include "threads/handshake.h"
#include "threads/interrupted.h"

/* What a round costs, in bytes of roots that take as long to scan. */
enum { BYTES_PER_THREAD = 512, BYTES_PER_SIGNAL = 64 * 1024 };

/* Guarded by the cycle lock. */
static struct {
    _Alignas(CACHE_LINE) struct plan plan;
    bool barrier_on;
    bool running; /* false between cycles, and so in a step 1 that is taken early */
    uint32_t checks;

    struct mark_buffer marks;
    struct os_globals_walk globals;
    bool slots_done, globals_done, pins_done;
    size_t next_pin_block;
    size_t root_bytes, range_bytes;
} cycle;

/* If no young cycle will follow, nothing needs to know who points to a newborn. */
static bool ignores_newborns(void)
{
    return cycle.plan.mode == MODE_FULL_ONLY;
}

static uint32_t message(uint32_t actions)
{
    unsigned newborn = ANY_YOUNG & ~condemned_in(marking_word());
    unsigned skipped = colours_black() | (ignores_newborns() ? newborn : 0);
    return actions | cycle.checks | (cycle.barrier_on ? BARRIER_ON : 0) |
           (cycle.plan.full ? FULL_CYCLE : 0) | colours_young() << MF_OWN_SLOTS_ |
           skipped << MF_SAFE_VALUES_;
}

static bool start(const struct mf_options *options, unsigned cores)
{
    (void)cores;
    cycle.barrier_on = true;
    cycle.checks = options->verify ? CHECK_STORES : 0;
    if (!options->no_tracking)
        large_roots_allow_tracking();
    handshake_start(message(0));
    return true;
}

static enum phase ask(enum phase phase, uint32_t actions)
{
    handshake_ask(message(actions), !cycle.plan.full);
    return phase;
}

static bool all_answered(uint64_t deadline, bool impatient)
{
    if (!handshake_poll(deadline, impatient))
        return false;
    struct round round = handshake_last_round();
    schedule_count_running(round.running);
    cycle.root_bytes += round.threads * BYTES_PER_THREAD + round.signals * BYTES_PER_SIGNAL;
    return true;
}

static enum phase disarm(void)
{
    cycle.barrier_on = false;
    atomic_store(&marking.word, MARKING_DONE | MARKING_IGNORES_NEWBORNS);
    return ask(PHASE_DISARM, 0);
}

/* Between cycles, stores into young objects have no barrier. That must end before there is a
 * newborn to store. A signal may land between a barrier's check and its store, so where the barrier
 * was off this shades roots too (rule 3). */
static enum phase arm(void)
{
    ASSERT_RULE(8, cycle.plan.full || cycle.barrier_on);
    cycle.barrier_on = true;
    colours_condemn(cycle.plan.full,
                    (ignores_newborns() ? MARKING_IGNORES_NEWBORNS : 0) |
                        (cycle.plan.remembers_slots ? MARKING_REMEMBERS_SLOTS : 0));
    return ask(PHASE_ARM, cycle.plan.full ? SHADE_ROOTS : 0);
}

static enum phase begin(const struct plan *plan)
{
    cycle.plan = *plan;
    cycle.running = true;
    cycle.root_bytes = cycle.range_bytes = 0;
    answers_begin_cycle(plan->full);
    return plan->full && cycle.barrier_on ? disarm() : arm();
}

static enum phase flip(void)
{
    colours_flip();
    return ask(PHASE_FLIP, SHADE_ROOTS);
}

static enum phase start_marking(void)
{
    markers_admit(marking_word());
    features_begin_cycle(cycle.plan.full, false);
    cycle.globals = (struct os_globals_walk){0};
    cycle.globals_done = !remembered_take_globals(colours_young() ^ ANY_YOUNG) && !cycle.plan.full;
    cycle.slots_done = false;
    cycle.pins_done = !cycle.plan.full;
    cycle.next_pin_block = 0;
    if (cycle.plan.full)
        roots_rewind_ranges();
    return PHASE_ROOTS;
}

static void shade_range(const char *start, const char *end, void *marks)
{
    cycle.range_bytes += (size_t)(end - start);
    shade_roots(start, end, marks);
}

/* These follow step 3, so that what is added to them later is shaded by whoever adds it (rule
 * 6). */
static enum phase shade_some_roots(void)
{
    ASSERT_RULE(6, !(condemned_in(marking_word()) & colours_young()));
    bool last = false;
    if (!cycle.slots_done) {
        cycle.slots_done = remembered_shade_some(&cycle.marks, colours_young() ^ ANY_YOUNG);
    } else if (!cycle.globals_done) {
        cycle.globals_done = globals_shade_some(&cycle.globals, &cycle.marks, &cycle.root_bytes);
    } else if (!cycle.pins_done) {
        cycle.pins_done = roots_shade_some_pins(&cycle.next_pin_block, &cycle.marks);
    } else {
        last = !cycle.plan.full || roots_visit_ranges(shade_range, &cycle.marks);
    }
    mark_buffer_report(&cycle.marks);
    return last ? PHASE_MARK : cycle.globals.held_up ? PHASE_BLOCKED : PHASE_ROOTS;
}

static enum phase rescan_if_drained(uint64_t deadline)
{
    unsigned word = marking_word();
    if (!grey_is_drained(parity_of(word)))
        return PHASE_BLOCKED;
    if (overflow_recover_some(parity_of(word)))
        return PHASE_MARK;
    enum step step = features_shade_some(deadline);
    if (step != STEP_NONE_LEFT)
        return step == STEP_TAKEN ? PHASE_MARK : PHASE_BLOCKED;
    /* A thread that flushes from here on sees CLEAN; one that flushed before is seen below. */
    atomic_fetch_or(&marking.word, MARKING_CLEAN);
    if (!grey_is_drained(parity_of(word)) || grey_has_overflowed(parity_of(word))) {
        marking_make_dirty(marking_word());
        return PHASE_BLOCKED;
    }
    return ask(PHASE_RESCAN, SHADE_ROOTS | MARK_AHEAD);
}

static enum phase after_rescan(void)
{
    if (handshake_last_round().lost_thread)
        marking_make_dirty(marking_word());
    cycle.globals = (struct os_globals_walk){0};
    features_look_again();
    return marking_word() & MARKING_CLEAN ? PHASE_GLOBALS : PHASE_MARK;
}

static enum phase end_marking(void)
{
    unsigned clean = marking_word() | MARKING_CLEAN;
    if (!atomic_compare_exchange_strong(&marking.word, &clean,
                                        clean ^ MARKING_CLEAN ^ MARKING_DONE))
        return PHASE_MARK;
    ASSERT_RULE(7, !handshake_last_round().lost_thread);
    ASSERT_RULE(12, grey_is_drained(parity_of(clean)));
    markers_dismiss();
    threads_make_way_until(0, false);
    if (features_need_clearing())
        cycle_tell_observer(CLEARING_BEGINS);
    return PHASE_CLEAR;
}

/* A global that is assigned once needs no barrier. Its value was in a stack until then, so the
 * globals must follow the stacks. */
static enum phase rescan_some_globals(uint64_t deadline)
{
    if (!(marking_word() & MARKING_CLEAN))
        return PHASE_MARK;
    enum step step = features_shade_some(deadline);
    if (step != STEP_NONE_LEFT)
        return step == STEP_TAKEN ? PHASE_GLOBALS : PHASE_BLOCKED;
    bool last = globals_shade_some(&cycle.globals, &cycle.marks, &cycle.root_bytes);
    mark_buffer_report(&cycle.marks);
    return last ? end_marking() : cycle.globals.held_up ? PHASE_BLOCKED : PHASE_GLOBALS;
}

static enum phase step(enum phase phase, uint64_t deadline, bool impatient)
{
    switch (phase) {
    case PHASE_DISARM:
        return all_answered(deadline, impatient) ? PHASE_DROP : PHASE_BLOCKED;
    case PHASE_DROP:
        return !grey_drop() ? PHASE_BLOCKED : cycle.running ? arm() : PHASE_IDLE;
    case PHASE_ARM:
        return all_answered(deadline, impatient) ? flip() : PHASE_BLOCKED;
    case PHASE_FLIP:
        return all_answered(deadline, impatient) ? start_marking() : PHASE_BLOCKED;
    case PHASE_ROOTS:
        return shade_some_roots();
    case PHASE_MARK:
        return rescan_if_drained(deadline);
    case PHASE_RESCAN:
        return all_answered(deadline, impatient) ? after_rescan() : PHASE_BLOCKED;
    default:
        ASSERT(phase == PHASE_GLOBALS);
        return rescan_some_globals(deadline);
    }
}

/* If the next cycle is full anyway, its step 1 is taken now, so the barrier is off until then. */
static enum phase end(void)
{
    cycle.running = false;
    struct suspended_bytes stacks = suspended_bytes_read();
    struct cycle_report report = {
        .root_bytes = cycle.root_bytes + answers_root_bytes() + stacks.that_ran,
        .old_root_bytes = cycle.range_bytes + stacks.of_all,
    };
    return schedule_end(&report).mode == MODE_GENERATIONAL ? PHASE_IDLE : disarm();
}

const struct way way_on_the_fly = {start, begin, step, end};
