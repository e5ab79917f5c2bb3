/* The protocol; docs/design.md tells it in full, with its numbered rules.
 *
 * The barrier stays on and survivors stay black, so between cycles no black object points to a
 * white one, and the grey set is all that a young cycle must visit. A full cycle first makes the
 * other black the current one, which whitens everything:
 *
 *   1 DISARM  Handshake: barrier off. DROP the grey set. Nothing counts as black now.
 *
 * Then, for both kinds:
 *
 *   2 ARM     Handshake: barrier on for every slot; in a full cycle, with the other black.
 *   3 FLIP    Handshake: take the other young colour, give up runs, shade own roots, flush.
 *   4 MARK    Once all have answered, drain the grey set, cards and a full cycle's ROOTS.
 *   5 RESCAN  Handshake: shade own roots again. Then the GLOBALS. If anything was shaded, to 4.
 *   6 SWEEP   CLEAR what is weak, resurrect what has a finalizer, free what is still condemned.
 *
 * Objects born after step 3 are neither scanned nor swept by this cycle. What weak
 * references, finalizers and fibers add to steps 4 to 6 is in extensions.h.
 *
 * Under plain stores there is no barrier, and plain.c takes the place of steps 1 to 5:
 *
 *   STOP     Stop the threads; mark from roots and written pages. If that ends soon, flip, and
 * to 6. WRITTEN  Beside the threads: protect the written pages, and make their black objects grey.
 *   MARK     Drain the grey set. Then to WRITTEN while those pages get fewer, or else to STOP. */
#include "collector/cycle.h"

#include "collector/answer.h"
#include "collector/events.h"
#include "collector/extensions/chase.h"
#include "collector/extensions/extensions.h"
#include "collector/extensions/suspended.h"
#include "collector/globals.h"
#include "collector/large_roots.h"
#include "collector/overflow.h"
#include "collector/plain.h"
#include "collector/roots.h"
#include "grey/cards.h"
#include "grey/marker.h"
#include "heap/sweep.h"
#include "heap/written.h"
#include "os/sanitizers.h"
#include "threads/handshake.h"

/* What a round costs, in bytes of roots that take as long to scan. */
enum { BYTES_PER_THREAD = 512, BYTES_PER_SIGNAL = 64 * 1024 };

static struct {
    _Alignas(CACHE_LINE) _Atomic bool baton;
    _Alignas(CACHE_LINE) _Atomic enum phase phase;
    bool plain_stores; /* fixed */
} shown;

/* The baton holder's. */
static struct {
    _Alignas(CACHE_LINE) unsigned young;
    unsigned black;
    bool barrier_on;
    bool grey_is_whole; /* it holds every object that the barrier should have put there */
    bool running;       /* false between cycles, and so in a step 1 that is taken early */
    bool full, forgetful, lazy;
    uint32_t checks;
    void (*observer)(enum cycle_point);

    struct shader shader;
    struct os_globals_walk globals;
    bool cards_done, globals_done, pins_done;
    size_t next_pin_block;
    size_t root_bytes;
} cycle = {.young = YOUNG_0, .black = BLACK_0, .barrier_on = true, .grey_is_whole = true};

bool cycle_try_lock(void)
{
    if (atomic_load_explicit(&shown.baton, memory_order_relaxed) ||
        atomic_exchange_explicit(&shown.baton, true, memory_order_acquire))
        return false;
    sanitizers_hide(true);
    return true;
}

void cycle_unlock(void)
{
    sanitizers_hide(false);
    atomic_store_explicit(&shown.baton, false, memory_order_release);
}

enum phase cycle_phase(void)
{
    return atomic_load_explicit(&shown.phase, memory_order_relaxed);
}

bool cycle_has_plain_stores(void)
{
    return shown.plain_stores;
}

/* A stop begins only inside a call of the program's, since elsewhere a program with one thread may
 * hold a pointer in pieces (rule 13). */
static bool may_stop(void)
{
    return !atomic_load_explicit(&this_thread.background, memory_order_relaxed) &&
           !schedule_is_disabled();
}

bool cycle_wants_steps(void)
{
    if (threads_are_unlistable())
        return false;
    enum phase phase = cycle_phase();
    if (shown.plain_stores && (phase == PHASE_IDLE || phase == PHASE_STOP) && !may_stop())
        return false;
    return phase != PHASE_IDLE || schedule_due();
}

void cycle_observe(void (*observer)(enum cycle_point point))
{
    cycle.observer = observer;
}

/* A child could not finish a round, or the sweep of spans that another thread had claimed. */
bool cycle_can_fork(void)
{
    enum phase phase = cycle_phase();
    return phase == PHASE_IDLE || phase == PHASE_ROOTS || phase == PHASE_MARK ||
           phase == PHASE_STOP || phase == PHASE_WRITTEN;
}

void cycle_pause_markers(void)
{
    markers_dismiss();
    while (!markers_have_left())
        os_yield();
}

void cycle_resume_markers(void)
{
    if (cycle_phase() == PHASE_ROOTS || cycle_phase() == PHASE_MARK)
        markers_admit(marking_word() | (shown.plain_stores ? MARKING_BESIDE_ALLOCATION : 0));
}

void cycle_distrust_grey_set(void)
{
    cycle.grey_is_whole = false;
    markers_forget_after_fork();
    written_forget_after_fork();
    large_roots_forget_after_fork();
    if (!(marking_word() & MARKING_DONE))
        overflow_after_fork(parity_of(marking_word()), !shown.plain_stores);
}

static void observe(enum cycle_point point)
{
    if (cycle.observer)
        cycle.observer(point);
}

static bool enter(enum phase phase)
{
    atomic_store_explicit(&shown.phase, phase, memory_order_relaxed);
    events_phase(phase);
    return true;
}

static uint32_t message(uint32_t actions)
{
    /* When the next cycle is full anyway, nothing needs to know who points to a newborn. */
    unsigned newborn = ANY_YOUNG & ~condemned_in(marking_word());
    unsigned skipped = cycle.black | (cycle.forgetful ? newborn : 0);
    return actions | cycle.checks | (cycle.barrier_on ? BARRIER_ON : 0) |
           (cycle.full ? FULL_CYCLE : 0) | cycle.young << 8 | skipped;
}

bool cycle_start(const struct mf_options *options, unsigned cores)
{
    shown.plain_stores = options->plain_stores;
    cycle.barrier_on = !options->plain_stores;
    cycle.checks = options->verify && cycle.barrier_on ? CHECK_STORES : 0;
    if (!options->plain_stores && !options->no_tracking)
        large_roots_allow_tracking();
    handshake_start(message(0));
    return !options->plain_stores || plain_start(options, cores);
}

static bool ask(enum phase phase, uint32_t actions)
{
    handshake_ask(message(actions), !cycle.full);
    return enter(phase);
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

static void condemn(unsigned colours)
{
    atomic_store(&marking.word, colours | cycle.black << 8 |
                                    (cycle.forgetful ? MARKING_FORGETFUL : 0) |
                                    (cycle.lazy ? MARKING_LAZY : 0));
}

static bool disarm(void)
{
    cycle.barrier_on = false;
    atomic_store(&marking.word, MARKING_DONE | MARKING_FORGETFUL);
    return ask(PHASE_DISARM, 0);
}

/* A signal may land between a barrier's check and its store, so this shades roots too (rule 3). */
static bool arm(void)
{
    unsigned old_black = cycle.black;
    cycle.black ^= ANY_BLACK;
    cycle.barrier_on = true;
    cycle.grey_is_whole = !cycle.forgetful;
    condemn(old_black | cycle.young);
    return ask(PHASE_ARM, SHADE_ROOTS);
}

/* Between cycles, stores into young objects go unguarded. That must end before there is a newborn
 * to store. */
static bool arm_young(void)
{
    condemn(cycle.young);
    return ask(PHASE_ARM, 0);
}

static bool flip(void)
{
    cycle.young ^= ANY_YOUNG;
    schedule_flip();
    return ask(PHASE_FLIP, SHADE_ROOTS);
}

static bool begin_with_stop(enum trigger trigger)
{
    struct plan plan = schedule_begin(trigger, !cycle.grey_is_whole);
    cycle.full = plan.full;
    cycle.grey_is_whole = true;
    plain_begin_cycle(&plan);
    return enter(PHASE_STOP);
}

static bool begin(enum trigger trigger)
{
    if (shown.plain_stores)
        return begin_with_stop(trigger);
    observe(CYCLE_BEGINS);
    struct plan plan = schedule_begin(trigger, !cycle.barrier_on || !cycle.grey_is_whole);
    cycle.running = true;
    cycle.full = plan.full;
    cycle.forgetful = plan.full && plan.forgetful;
    cycle.lazy = plan.lazy;
    cycle.root_bytes = 0;
    answers_begin_cycle(cycle.full);
    if (!cycle.full)
        return arm_young();
    return cycle.barrier_on ? disarm() : arm();
}

void cycle_begin_young(void)
{
    if (cycle_phase() != PHASE_IDLE)
        return;
    schedule_prefer_young();
    begin(TRIGGER_REQUEST);
}

bool cycle_knows_all_grey(void)
{
    return (cycle.grey_is_whole || cycle.forgetful) && !overflow_is_pending() && !chase_is_on();
}

static bool start_marking(void)
{
    markers_admit(marking_word());
    extensions_begin_cycle(cycle.full);
    cycle.globals = (struct os_globals_walk){0};
    cycle.globals_done = !cards_take_globals(cycle.young ^ ANY_YOUNG) && !cycle.full;
    cycle.cards_done = false;
    cycle.pins_done = !cycle.full;
    cycle.next_pin_block = 0;
    if (cycle.full)
        roots_rewind_ranges();
    return enter(PHASE_ROOTS);
}

/* These follow step 3, so that what is added to them later is shaded by whoever adds it (rule 6).
 */
static bool shade_some_roots(void)
{
    bool last = false;
    if (!cycle.cards_done) {
        cycle.cards_done = cards_shade_some(&cycle.shader, cycle.young ^ ANY_YOUNG);
    } else if (!cycle.globals_done) {
        cycle.globals_done = globals_shade_some(&cycle.globals, &cycle.shader, &cycle.root_bytes);
    } else if (!cycle.pins_done) {
        cycle.pins_done = roots_shade_some_pins(&cycle.next_pin_block, &cycle.shader);
    } else {
        last = !cycle.full || roots_visit_ranges(shade_roots, &cycle.shader);
    }
    shader_report(&cycle.shader);
    return last ? enter(PHASE_MARK) : !cycle.globals.held_up;
}

static bool rescan_if_drained(uint64_t deadline)
{
    unsigned word = marking_word();
    if (!grey_is_drained(parity_of(word)))
        return false;
    if (overflow_recover_some(parity_of(word)))
        return true;
    enum step step = extensions_shade_some(deadline);
    if (step != STEP_NONE_LEFT)
        return step == STEP_TAKEN;
    /* A thread that flushes from here on sees CLEAN; one that flushed before is seen below. */
    atomic_fetch_or(&marking.word, MARKING_CLEAN);
    if (!grey_is_drained(parity_of(word)) || grey_has_overflowed(parity_of(word))) {
        marking_make_dirty(marking_word());
        return false;
    }
    return ask(PHASE_RESCAN, SHADE_ROOTS | MARK_AHEAD);
}

static bool after_rescan(void)
{
    if (handshake_last_round().lost_thread)
        marking_make_dirty(marking_word());
    cycle.globals = (struct os_globals_walk){0};
    extensions_look_again();
    return enter(marking_word() & MARKING_CLEAN ? PHASE_GLOBALS : PHASE_MARK);
}

static bool start_sweep(void)
{
    if (shown.plain_stores)
        suspended_remove_dead();
    observe(SWEEP_BEGINS);
    sweep_begin(condemned_in(marking_word()), pages_taken_bytes() > pages_capacity() / 4 * 3);
    return enter(PHASE_SWEEP);
}

static bool end_marking(void)
{
    unsigned clean = marking_word() | MARKING_CLEAN;
    if (!atomic_compare_exchange_strong(&marking.word, &clean,
                                        clean ^ MARKING_CLEAN ^ MARKING_DONE))
        return enter(PHASE_MARK);
    markers_dismiss();
    if (!extensions_need_clearing())
        return start_sweep();
    observe(CLEARING_BEGINS);
    return enter(PHASE_CLEAR);
}

/* A global that is assigned once needs no barrier. Its value was in a stack until then, so the
 * globals must follow the stacks. */
static bool rescan_some_globals(uint64_t deadline)
{
    if (!(marking_word() & MARKING_CLEAN))
        return enter(PHASE_MARK);
    enum step step = extensions_shade_some(deadline);
    if (step != STEP_NONE_LEFT)
        return step == STEP_TAKEN;
    bool last = globals_shade_some(&cycle.globals, &cycle.shader, &cycle.root_bytes);
    shader_report(&cycle.shader);
    return last ? end_marking() : !cycle.globals.held_up;
}

static bool stop_and_mark(void)
{
    if (!may_stop() || !plain_stop())
        return false;
    if (plain_stop_is_first()) {
        unsigned old_black = cycle.full ? cycle.black : 0;
        cycle.black ^= cycle.full ? ANY_BLACK : 0;
        condemn(old_black | cycle.young);
    }
    bool ended = plain_mark_while_stopped();
    if (ended) {
        atomic_fetch_or(&marking.word, MARKING_DONE);
        observe(CLEARING_BEGINS);
        plain_clear_while_stopped();
        cycle.young ^= ANY_YOUNG;
    }
    plain_resume(message(0), ended);
    return enter(ended ? PHASE_CLEAR : PHASE_WRITTEN);
}

static bool mark_between_stops(uint64_t deadline)
{
    enum plain_step next = plain_step(deadline);
    return next == PLAIN_MARK ||
           (next != PLAIN_WAIT && enter(next == PLAIN_STOP ? PHASE_STOP : PHASE_WRITTEN));
}

/* The sweep is over before the next cycle reuses a colour (rule 1). */
static bool end(void)
{
    atomic_fetch_and(&marking.word, ~condemned_in(UINT32_MAX));
    cycle.running = false;
    if (shown.plain_stores) {
        plain_end_cycle();
        return enter(PHASE_IDLE);
    }
    struct plan next =
        schedule_end(&(struct cycle_report){.root_bytes = cycle.root_bytes + answers_root_bytes()});
    return next.barrier_off ? disarm() : enter(PHASE_IDLE);
}

bool cycle_step(uint64_t deadline, bool impatient)
{
    switch (cycle_phase()) {
    case PHASE_IDLE: {
        enum trigger trigger = cycle_wants_steps() ? schedule_due() : TRIGGER_NONE;
        return trigger && begin(trigger);
    }
    case PHASE_DISARM:
        return all_answered(deadline, impatient) && enter(PHASE_DROP);
    case PHASE_DROP:
        return grey_drop() && (cycle.running ? arm() : enter(PHASE_IDLE));
    case PHASE_ARM:
        return all_answered(deadline, impatient) && flip();
    case PHASE_FLIP:
        return all_answered(deadline, impatient) && start_marking();
    case PHASE_ROOTS:
        return shade_some_roots();
    case PHASE_MARK:
        return shown.plain_stores ? mark_between_stops(deadline) : rescan_if_drained(deadline);
    case PHASE_RESCAN:
        return all_answered(deadline, impatient) && after_rescan();
    case PHASE_GLOBALS:
        return rescan_some_globals(deadline);
    case PHASE_STOP:
        return stop_and_mark();
    case PHASE_WRITTEN:
        return plain_rescan_written() && enter(PHASE_MARK);
    case PHASE_CLEAR: {
        enum step step = extensions_clear_some(deadline);
        return step == STEP_NONE_LEFT ? start_sweep() : step == STEP_TAKEN;
    }
    case PHASE_SWEEP:
        return sweep_is_done() && end();
    }
    return false;
}
