/* The cycle. Survivors stay black, so a young cycle must visit only the roots and what has become
 * reachable from old objects since the last one. A full cycle first whitens everything.
 *
 *   IDLE   Wait until the pacer or the program wants a cycle, and ask the pacer for its plan.
 *   ...    Mark, in one of two ways: on_the_fly.c or plain.c.
 *   CLEAR  Clear what is weak, and resurrect what has a finalizer; see features.h.
 *   SWEEP  Free what is still condemned.
 *
 * docs/design.md tells it in full, with the numbered rules that the code cites. */
#include "collector/cycle.h"

#include "collector/colours.h"
#include "collector/events.h"
#include "collector/features.h"
#include "collector/large_roots.h"
#include "collector/overflow.h"
#include "collector/plain_stop.h"
#include "collector/schedule.h"
#include "collector/way.h"
#include "fibers/suspended.h"
#include "grey/marker.h"
#include "heap/sweep.h"
#include "os/assert.h"
#include "os/sanitizers.h"
#include "threads/handshake.h"
#include "threads/peers.h"
#include "weak/slow_marker.h"

static struct {
    _Alignas(CACHE_LINE) _Atomic bool locked;
    _Alignas(CACHE_LINE) const struct way *way; /* fixed once the collector has started */
} cycle;

bool cycle_start(const struct mf_options *options, unsigned cores)
{
    cycle.way = options->plain_stores ? &way_plain_stores : &way_on_the_fly;
    return cycle.way->start(options, cores);
}

bool cycle_try_lock(void)
{
    if (atomic_load_explicit(&cycle.locked, memory_order_relaxed) ||
        atomic_exchange_explicit(&cycle.locked, true, memory_order_acquire))
        return false;
    sanitizers_hide(true);
    return true;
}

void cycle_unlock(void)
{
    sanitizers_hide(false);
    atomic_store_explicit(&cycle.locked, false, memory_order_release);
}

bool cycle_has_plain_stores(void)
{
    return cycle.way == &way_plain_stores;
}

/* Under plain stores, a stop begins only inside a call of the program's, since elsewhere a program
 * with one thread may hold a pointer in pieces (rule 13). */
static bool waits_for_program(enum phase phase)
{
    return cycle_has_plain_stores() && (phase == PHASE_IDLE || phase == PHASE_STOP) &&
           (atomic_load_explicit(&this_thread.background, memory_order_relaxed) ||
            schedule_is_disabled());
}

bool cycle_wants_steps(void)
{
    enum phase phase = cycle_phase();
    return !threads_are_unlistable() && !waits_for_program(phase) &&
           (phase != PHASE_IDLE || schedule_due());
}

bool cycle_knows_all_grey(void)
{
    return !overflow_is_pending() && !slow_marker_has_work();
}

/* A grey set that has lost entries takes a scan of all black objects, so a young cycle would save
 * nothing. */
static enum phase begin(enum trigger trigger)
{
    if (!cycle_has_plain_stores())
        cycle_tell_observer(CYCLE_BEGINS);
    struct plan plan = schedule_begin(trigger, grey_has_overflowed(parity_of(colours_young())));
    return cycle.way->begin(&plan);
}

static enum phase clear(uint64_t deadline)
{
    ASSERT_RULE(5, marking_word() & MARKING_DONE && marking_is_sound(marking_word()));
    enum step step = features_clear_some(deadline);
    if (step != STEP_NONE_LEFT)
        return step == STEP_TAKEN ? PHASE_CLEAR : PHASE_BLOCKED;
    if (cycle_has_plain_stores())
        suspended_remove_dead();
    cycle_tell_observer(SWEEP_BEGINS);
    sweep_begin(condemned_in(marking_word()), pages_taken_bytes() > pages_capacity() / 4 * 3);
    return PHASE_SWEEP;
}

/* The sweep is over before the next cycle reuses a colour (rule 1). */
static enum phase end(void)
{
    atomic_fetch_and(&marking.word, ~condemned_in(UINT32_MAX));
    return cycle.way->end();
}

static enum phase step(enum phase phase, uint64_t deadline, bool impatient)
{
    switch (phase) {
    case PHASE_IDLE: {
        enum trigger trigger = cycle_wants_steps() ? schedule_due() : TRIGGER_NONE;
        return trigger ? begin(trigger) : PHASE_BLOCKED;
    }
    case PHASE_CLEAR:
        return clear(deadline);
    case PHASE_SWEEP:
        return sweep_is_done() ? end() : PHASE_BLOCKED;
    default:
        return waits_for_program(phase) ? PHASE_BLOCKED
                                        : cycle.way->step(phase, deadline, impatient);
    }
}

static bool enter(enum phase phase)
{
    if (phase != PHASE_BLOCKED && phase != cycle_phase()) {
        cycle_set_phase(phase);
        events_phase(phase);
    }
    return phase != PHASE_BLOCKED;
}

bool cycle_step(uint64_t deadline, bool impatient)
{
    return enter(step(cycle_phase(), deadline, impatient));
}

void cycle_begin_young(void)
{
    if (cycle_phase() != PHASE_IDLE)
        return;
    schedule_prefer_young();
    enter(begin(TRIGGER_REQUEST));
}

/* ---- Across a fork ---- */

static bool is_round(enum phase phase)
{
    return phase == PHASE_DISARM || phase == PHASE_ARM || phase == PHASE_FLIP ||
           phase == PHASE_RESCAN;
}

/* A child could not finish the sweep of spans that another thread had claimed. A round is brief, so
 * it is let end first, unless it cannot. */
bool cycle_can_fork(void)
{
    enum phase phase = cycle_phase();
    return phase == PHASE_IDLE || phase == PHASE_ROOTS || phase == PHASE_MARK ||
           phase == PHASE_STOP || phase == PHASE_WRITTEN ||
           (is_round(phase) && threads_are_unlistable());
}

void cycle_pause_markers(void)
{
    markers_dismiss();
    while (!markers_have_left())
        os_yield();
}

void cycle_resume_markers(void)
{
    enum phase phase = cycle_phase();
    if (phase == PHASE_ROOTS || phase == PHASE_MARK || phase == PHASE_RESCAN)
        markers_admit(marking_word() | (cycle_has_plain_stores() ? MARKING_BESIDE_ALLOCATION : 0));
}

void cycle_distrust_grey_set(void)
{
    markers_forget_after_fork();
    plain_forget_after_fork();
    large_roots_forget_after_fork();
    marking_make_dirty(marking_word());
    if (cycle_phase() != PHASE_IDLE && cycle_phase() != PHASE_DISARM)
        overflow_after_fork(parity_of(marking_word()));
    grey_overflow(parity_of(colours_young()));
}
