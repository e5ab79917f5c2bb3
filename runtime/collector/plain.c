/* Marking under plain stores, where no barrier tells of new pointers. The kernel tells of written
 * pages instead, and marking can end only while the program's threads are stopped.
 *
 *   STOP     Mark from the roots and the written pages. If that ends soon, take the other young
 *            colour and go on to clear and sweep. A small cycle has no other step.
 *   WRITTEN  Beside the threads: protect the written pages, and make their black objects grey.
 *   MARK     Drain the grey set. Then to WRITTEN while those pages get fewer, or else to STOP.
 *
 * Until the last stop, a new object is white and is found like any other (rule 16). */
#include "collector/way.h"

#include "collector/colours.h"
#include "collector/coordinator.h"
#include "collector/features.h"
#include "collector/overflow.h"
#include "collector/plain_stop.h"
#include "collector/roots.h"
#include "collector/schedule.h"
#include "collector/workers.h"
#include "fibers/fiber.h"
#include "finalizers/finalizers.h"
#include "grey/features_in_use.h"
#include "grey/marker.h"
#include "grey/scan.h"
#include "heap/freed.h"
#include "heap/written.h"
#include "os/assert.h"
#include "threads/hooks.h"
#include "threads/stop.h"
#include "weak/ephemerons.h"

/* A stop may mark for this long beyond its roots and written pages, which every stop must scan. */
#define BUDGET (400 * MICROSECOND)
#define TIME_PER_PAGE MICROSECOND
#define SLICE (50 * MICROSECOND)

enum {
    WORK_IN_BUDGET = 1200 * 1000,
    MOST_STOPS = 4,
    MOST_RESCANS = 5, /* between two stops */
    FEW_PAGES = 1024,
};

/* So that tests of small heaps meet every step. Fixed at the start. */
static bool often_resumes;

/* Guarded by the cycle lock. */
static struct {
    struct plan plan;
    struct cycle_report report;
    unsigned number, rescans;
    size_t pages, pages_before; /* that the last two searches found */
    bool searching, pins_done;
    size_t next_pin_block;
    uint64_t rescan_work_before;
    struct mark_buffer marks;
} cycle;

static bool start(const struct mf_options *options, unsigned cores)
{
    fibers_allow_weak();
    finalizers_make_args_roots();
    plain_stop_start(cores);
    often_resumes = options->manual || options->torture;
    return written_start(!options->no_tracking, often_resumes || options->verify);
}

static enum phase begin(const struct plan *plan)
{
    cycle.plan = *plan;
    cycle.number++;
    cycle.report = (struct cycle_report){0};
    cycle.rescan_work_before = scan_rescan_work();
    cycle.pins_done = !plan->full;
    cycle.next_pin_block = 0;
    hooks_tell(MF_CYCLE_BEGINS_, plan->full);
    return PHASE_STOP;
}

static void shade_page(size_t page, void *marks)
{
    cycle.pages++;
    cycle.report.written_pages++;
    marker_shade_page(page, marks);
}

/* Goes on with the search, or begins one. Returns whether it has ended. */
static bool shade_some_written_pages(bool young_too, enum protection protection)
{
    ASSERT_RULE(14, markers_are_dismissed());
    if (!cycle.searching) {
        written_begin_search(young_too, protection);
        cycle.pages_before = cycle.pages;
        cycle.pages = 0;
    }
    cycle.searching = !written_search_some(shade_page, &cycle.marks);
    mark_buffer_flush(&cycle.marks);
    return !cycle.searching;
}

/* Once the grey set is drained. Whoever adds to these roots shades what it adds (rule 6), so they
 * need no stop. Returns false if nothing is left of them. */
static bool shade_some_lasting_roots(uint64_t deadline)
{
    if (overflow_recover_some(parity_of(marking_word())))
        return true;
    if (cycle.pins_done)
        return features_shade_some_roots(deadline) != STEP_NONE_LEFT;
    cycle.pins_done = roots_shade_some_pins(&cycle.next_pin_block, &cycle.marks);
    mark_buffer_flush(&cycle.marks);
    return true;
}

/* ---- In a stop ---- */

/* Returns whether it has marked all that is strongly reachable. */
static bool mark_until(uint64_t deadline)
{
    unsigned parity = parity_of(marking_word());
    for (uint64_t now; (now = os_now()) < deadline;) {
        workers_recruit(threads_were_running());
        if (marker_wants_work() && marker_run(SIZE_MAX, MIN(now + SLICE, deadline)))
            continue;
        if (!grey_is_drained(parity))
            os_relax();
        else if (!shade_some_lasting_roots(deadline))
            return true;
    }
    return false;
}

/* The program may add entries between stops, so the passes over them are made within one. */
static void mark_through_weak_maps(void)
{
    ephemerons_begin_cycle();
    while (features_use_any(WEAK_MAPS) && ephemerons_shade_some(FOREVER) != STEP_NONE_LEFT)
        mark_until(FOREVER);
}

/* A weak stack may lead to a key, and a value to a weak stack. */
static void mark_through_weak_things(void)
{
    mark_through_weak_maps();
    while (plain_shade_reached_stacks(&cycle.report.root_bytes)) {
        mark_until(FOREVER);
        mark_through_weak_maps();
    }
}

/* If the only thread is waiting for the cycle anyway, letting it go gains nothing. */
static bool must_finish(void)
{
    return cycle.plan.one_stop || cycle.report.stops >= MOST_STOPS ||
           (schedule_is_awaited() && threads_were_running() <= 1);
}

/* Whether the first stop should only find the markers their roots. */
static bool expects_long_cycle(void)
{
    return (often_resumes ? cycle.number % 5
                          : cycle.plan.work > WORK_IN_BUDGET && !must_finish()) &&
           written_can_track();
}

static bool mark_within_budget(size_t pages)
{
    return mark_until(must_finish() ? FOREVER : os_now() + BUDGET + pages * TIME_PER_PAGE) ||
           (!written_can_track() && mark_until(FOREVER));
}

/* The program may have freed objects that were shaded since the last stop. */
static void prepare_grey_set(bool first)
{
    if (first && cycle.plan.full)
        grey_drop();
    marker_drop_freed(0);
    marker_drop_freed(1);
    if (first) {
        colours_condemn(cycle.plan.full, 0);
        features_begin_cycle(cycle.plan.full, true);
    }
}

/* Returns false if the threads should go on while the markers do the rest. */
static bool mark_while_stopped(bool first)
{
    workers_recruit(threads_were_running());
    bool roots_only = first && expects_long_cycle();
    /* Before the first stop only old objects were black, and a full cycle has whitened those. */
    bool all_white = first && cycle.plan.full;
    cycle.pages = 0;
    if (!roots_only && !all_white)
        shade_some_written_pages(!first, PROTECT_QUIET);
    plain_shade_hooked_roots(&cycle.report.root_bytes);
    if (!roots_only)
        plain_admit_markers();
    bool ended = plain_shade_roots(&cycle.report.root_bytes) && !roots_only &&
                 mark_within_budget(cycle.pages);
    if (ended)
        mark_through_weak_things();
    plain_dismiss_markers();
    return ended;
}

/* The program reads links with plain loads, and mark procedures need it to stand still, so with
 * either the clearing cannot wait. */
static void end_marking(void)
{
    ASSERT_RULE(16, !spans_next(0, ANY_YOUNG & ~condemned_in(marking_word())));
    atomic_fetch_or(&marking.word, MARKING_DONE);
    cycle_tell_observer(CLEARING_BEGINS);
    if ((cycle.plan.full && features_use_any(LINKS)) || hooks_have_procedures())
        features_clear_all();
    plain_dismiss_markers();
    freed_drop_shared();
    colours_flip();
}

static enum phase stop_and_mark(void)
{
    uint64_t began = os_now();
    if (!plain_stop(cycle.plan.full))
        return PHASE_BLOCKED;
    bool first = !cycle.report.stops++;
    prepare_grey_set(first);
    uint64_t work_before = marker_total_work();
    bool ended = mark_while_stopped(first);
    cycle.report.stopped_work += marker_total_work() - work_before;
    if (ended)
        end_marking();
    plain_resume(cycle.plan.full);
    cycle.report.longest_stop = MAX(cycle.report.longest_stop, os_now() - began);
    cycle.rescans = 0;
    cycle.pages = SIZE_MAX;
    return ended ? PHASE_CLEAR : PHASE_WRITTEN;
}

/* ---- Between stops ---- */

static enum phase rescan_written(void)
{
    if (!markers_have_left())
        return PHASE_BLOCKED;
    /* A full cycle marks for long. Protecting only afterwards spares the program faults all that
     * time, for the price of reading each page once more. */
    if ((cycle.rescans || !cycle.plan.full) && !shade_some_written_pages(true, PROTECT_MOST))
        return PHASE_WRITTEN;
    cycle.rescans++;
    markers_admit(marking_word() | MARKING_BESIDE_ALLOCATION);
    return PHASE_MARK;
}

static enum phase go_on_if_drained(uint64_t deadline)
{
    if (!grey_is_drained(parity_of(marking_word())))
        return PHASE_BLOCKED;
    if (shade_some_lasting_roots(deadline))
        return PHASE_MARK;
    markers_dismiss();
    bool unknown = cycle.pages == SIZE_MAX;
    bool shrinks = cycle.pages > FEW_PAGES && cycle.pages < cycle.pages_before / 2;
    return unknown || (shrinks && cycle.rescans < MOST_RESCANS) ? PHASE_WRITTEN : PHASE_STOP;
}

static enum phase step(enum phase phase, uint64_t deadline, bool impatient)
{
    (void)impatient;
    switch (phase) {
    case PHASE_STOP:
        return stop_and_mark();
    case PHASE_WRITTEN:
        return rescan_written();
    default:
        ASSERT(phase == PHASE_MARK);
        return go_on_if_drained(deadline);
    }
}

static enum phase end(void)
{
    cycle.report.rescan_work = scan_rescan_work() - cycle.rescan_work_before;
    /* Roots are scanned on one core, but several times as fast as in a handshake. */
    cycle.report.root_bytes /= 4;
    cycle.report.faults = written_take_faults();
    /* Only young cycles have a use for what is written until the next one. */
    if (schedule_end(&cycle.report).mode != MODE_GENERATIONAL) {
        written_pause();
        coordinator_ring();
    }
    hooks_tell(MF_CYCLE_ENDED_, cycle.plan.full);
    return PHASE_IDLE;
}

const struct way way_plain_stores = {start, begin, step, end};
