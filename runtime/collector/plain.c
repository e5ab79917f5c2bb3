/* Every cycle begins with a stop, and a small one ends in it. Otherwise markers go on beside the
 * program, written pages are rescanned for as long as they get fewer, and another stop follows.
 *
 * Until the last stop there are no newborns: a new object is white, and is found like any other. */
#include "collector/plain.h"

#include "collector/answer.h"
#include "collector/coordinator.h"
#include "collector/extensions/ephemerons.h"
#include "collector/extensions/extensions.h"
#include "collector/extensions/suspended.h"
#include "collector/hooks.h"
#include "collector/overflow.h"
#include "collector/roots.h"
#include "collector/schedule.h"
#include "collector/workers.h"
#include "grey/marker.h"
#include "heap/freed.h"
#include "heap/written.h"
#include "os/assert.h"
#include "threads/fiber.h"
#include "threads/stack.h"
#include "threads/stop.h"

/* A stop may mark for this long beyond its roots and written pages, which every stop must scan. */
#define BUDGET (400 * MICROSECOND)
#define TIME_PER_PAGE MICROSECOND
#define SLICE (50 * MICROSECOND)
/* A stopped thread that has found no marking to do for this long goes to sleep. */
#define HELPERS_PATIENCE (300 * MICROSECOND)

enum {
    WORK_IN_BUDGET = 1200 * 1000,
    MOST_STOPS = 4,
    MOST_RESCANS = 5, /* between two stops */
    FEW_PAGES = 1024,
    BYTES_PER_THREAD = 512, /* as much of the roots takes as long as holding a thread */
    BYTES_PER_STOP = 128 * 1024,
};

/* Fixed by plain_start. */
static struct {
    unsigned cores;
    bool often_resumes; /* so that tests of small heaps meet every step */
} settings;

/* It belongs to the holder of the baton. */
static struct {
    struct plan plan;
    unsigned number, rescans;
    size_t pages, pages_before; /* that the last two rescans found */
    bool pins_done;
    size_t next_pin_block;
    struct cycle_report report;
    uint64_t rescan_work_before, stopped_at;
    struct shader shader;
} cycle;

/* The stopped threads that help. Either one sees that it is not `wanted`, or is seen `marking`. */
static struct {
    _Alignas(CACHE_LINE) _Atomic bool wanted;
    _Atomic unsigned awake, marking;
} helpers;

bool plain_start(const struct mf_options *options, unsigned cores)
{
    fibers_allow_weak();
    settings.cores = cores;
    settings.often_resumes = options->manual || options->torture;
    return written_start(!options->no_tracking, settings.often_resumes || options->verify);
}

void plain_begin_cycle(const struct plan *plan)
{
    cycle.plan = *plan;
    cycle.number++;
    cycle.report = (struct cycle_report){0};
    cycle.rescan_work_before = marker_rescan_work();
    cycle.pins_done = !plan->full;
    cycle.next_pin_block = 0;
    hooks_tell(MF_CYCLE_BEGINS_, plan->full);
}

void plain_end_cycle(void)
{
    cycle.report.rescan_work = marker_rescan_work() - cycle.rescan_work_before;
    /* Roots are scanned on one core, but several times as fast as in a handshake. */
    cycle.report.root_bytes /= 4;
    cycle.report.faults = written_take_faults();
    /* Only young cycles have a use for what is written until the next one. */
    if (schedule_end(&cycle.report).barrier_off) {
        written_pause();
        coordinator_ring();
    }
    hooks_tell(MF_CYCLE_ENDED_, cycle.plan.full);
}

static bool help_mark(uint64_t deadline)
{
    atomic_fetch_add(&helpers.marking, 1);
    bool worked = atomic_load(&helpers.wanted) && marker_run(SIZE_MAX, deadline);
    atomic_fetch_sub(&helpers.marking, 1);
    return worked;
}

/* A stopped thread has a core and a warm cache, and goes on sooner if it has not slept. */
static void help_while_stopped(void)
{
    if (atomic_fetch_add(&helpers.awake, 1) + 1 < settings.cores) {
        for (uint64_t now = os_now(), worked_at = now;
             threads_are_stopping() && now - worked_at < HELPERS_PATIENCE; now = os_now()) {
            if (marker_wants_work() && help_mark(now + SLICE))
                worked_at = os_now();
            else
                os_yield();
        }
    }
    atomic_fetch_sub(&helpers.awake, 1);
}

static void dismiss_markers(void)
{
    markers_dismiss();
    atomic_store(&helpers.wanted, false);
    for (unsigned tries = 0; !markers_have_left() || atomic_load(&helpers.marking); tries++)
        tries < 1000 ? os_relax() : os_yield();
}

bool plain_stop(void)
{
    if (!markers_have_left() || !hooks_allow_stop())
        return false;
    hooks_tell(MF_WILL_STOP_, cycle.plan.full);
    cycle.stopped_at = os_now();
    if (!threads_try_stop(help_while_stopped)) {
        hooks_tell(MF_RESUMED_, cycle.plan.full);
        return false;
    }
    /* Only now is it sure that no thread is about to return from mf_disable. */
    if (schedule_is_disabled()) {
        threads_resume(threads_interrupted_message());
        hooks_tell(MF_RESUMED_, cycle.plan.full);
        return false;
    }
    hooks_tell(MF_STOPPED_, cycle.plan.full);
    schedule_count_running(threads_were_running());
    for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));)
        shader_flush(&thread_of(owner)->shader);
    if (!cycle.report.stops++ && cycle.plan.full) {
        grey_drop();
    } else {
        marker_drop_freed(0);
        marker_drop_freed(1);
    }
    return true;
}

bool plain_stop_is_first(void)
{
    return cycle.report.stops == 1;
}

void plain_resume(uint32_t message, bool flipped)
{
    for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));)
        answer(owner, message, owner == os_thread_self() ? AT_ALLOCATION : WHILE_PARKED);
    if (flipped) {
        schedule_flip();
        freed_drop_shared();
        hooks_tell(MF_MARKING_ENDED_, cycle.plan.full);
    }
    hooks_tell(MF_WILL_RESUME_, cycle.plan.full);
    threads_resume(message);
    cycle.report.longest_stop = MAX(cycle.report.longest_stop, os_now() - cycle.stopped_at);
    hooks_tell(MF_RESUMED_, cycle.plan.full);
}

static void scan_roots(const char *start, const char *end, void *unused)
{
    (void)unused;
    cycle.report.root_bytes += (size_t)(end - start);
    shade_roots(start, end, &cycle.shader);
}

static void scan_stack(const char *start, const char *end, void *unused)
{
    (void)unused;
    cycle.report.root_bytes += (size_t)(end - start);
    shade_stack(start, end, &cycle.shader);
}

/* Returns false if a thread was caught while its roots could not be read. */
static bool scan_threads(void)
{
    bool whole = true;
    for (struct os_thread *owner = NULL; (owner = os_threads_next(owner));) {
        cycle.report.root_bytes += BYTES_PER_THREAD;
        if (!os_thread_id(owner)) {
            answer_hand_over(*os_thread_argument(owner));
            answer_hand_over(*os_thread_result(owner));
        } else if (!atomic_load(&thread_of(owner)->background)) {
            whole &= thread_visit_roots(owner, scan_stack, scan_roots, NULL);
            answer_hand_over(thread_of(owner)->joined);
        }
    }
    return whole;
}

/* None of these has a barrier, so every stop scans them all. The hook may say where stacks end. */
static bool scan_all_roots(void)
{
    cycle.report.root_bytes += BYTES_PER_STOP;
    hooks_visit_roots(scan_roots, NULL);
    bool whole = scan_threads();
    shader_flush(&cycle.shader);
    suspended_visit(scan_stack, NULL);
    suspended_visit_reached(scan_roots, NULL);
    for (struct os_globals_walk globals = {0}; !os_visit_globals(&globals, scan_roots, NULL);)
        continue;
    roots_visit_all_ranges(scan_roots, NULL);
    shader_flush(&cycle.shader);
    return whole;
}

static size_t shade_written_pages(bool young_too, enum protection protection)
{
    ASSERT_RULE(14, markers_have_left());
    size_t pages = written_find(young_too, protection);
    cycle.report.written_pages += pages;
    written_visit(marker_shade_page, &cycle.shader);
    shader_flush(&cycle.shader);
    return pages;
}

/* Once the grey set is drained. Whoever adds to these roots shades what it adds (rule 6), so they
 * need no stop. Returns false if nothing is left of them. */
static bool shade_some_lasting_roots(uint64_t deadline)
{
    if (overflow_recover_some(parity_of(marking_word())))
        return true;
    if (cycle.pins_done)
        return extensions_shade_some_roots(deadline) != STEP_NONE_LEFT;
    cycle.pins_done = roots_shade_some_pins(&cycle.next_pin_block, &cycle.shader);
    shader_flush(&cycle.shader);
    return true;
}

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
    while (extensions_use_any(WEAK_MAPS) && ephemerons_shade_some(FOREVER) != STEP_NONE_LEFT)
        mark_until(FOREVER);
}

/* A weak stack may lead to a key, and a value to a weak stack. */
static void mark_through_weak_things(void)
{
    mark_through_weak_maps();
    while (suspended_visit_reached(scan_roots, NULL)) {
        shader_flush(&cycle.shader);
        mark_until(FOREVER);
        mark_through_weak_maps();
    }
}

/* If the only thread is waiting for the cycle anyway, letting it go gains nothing. */
static bool must_finish(void)
{
    return cycle.report.stops >= MOST_STOPS ||
           (schedule_is_awaited() && threads_were_running() <= 1);
}

/* Whether the first stop should only find the markers their roots. */
static bool expects_long_cycle(void)
{
    return (settings.often_resumes ? cycle.number % 5
                                   : cycle.plan.work > WORK_IN_BUDGET && !must_finish()) &&
           written_can_track();
}

static bool mark_within_budget(size_t pages)
{
    return mark_until(must_finish() ? FOREVER : os_now() + BUDGET + pages * TIME_PER_PAGE) ||
           (!written_can_track() && mark_until(FOREVER));
}

bool plain_mark_while_stopped(void)
{
    bool first = cycle.report.stops == 1;
    if (first)
        extensions_begin_cycle(cycle.plan.full);
    workers_recruit(threads_were_running());
    bool roots_only = first && expects_long_cycle();
    /* Before the first stop only old objects were black, and a full cycle has whitened those. */
    bool all_white = first && cycle.plan.full;
    size_t pages = roots_only || all_white ? 0 : shade_written_pages(!first, PROTECT_QUIET);
    if (!roots_only)
        markers_admit(marking_word());
    atomic_store(&helpers.wanted, true);
    bool ended = scan_all_roots() && !roots_only && mark_within_budget(pages);
    if (ended)
        mark_through_weak_things();
    dismiss_markers();
    cycle.rescans = 0;
    cycle.pages = SIZE_MAX;
    return ended;
}

void plain_clear_while_stopped(void)
{
    if ((cycle.plan.full && extensions_use_any(LINKS)) || hooks_have_procedures())
        extensions_clear_all();
    dismiss_markers();
}

bool plain_rescan_written(void)
{
    if (!markers_have_left())
        return false;
    /* A full cycle marks for long. Protecting only afterwards spares the program faults all that
     * time, for the price of reading each page once more. */
    if (cycle.rescans++ || !cycle.plan.full) {
        cycle.pages_before = cycle.pages;
        cycle.pages = shade_written_pages(true, PROTECT_MOST);
    }
    markers_admit(marking_word() | MARKING_BESIDE_ALLOCATION);
    return true;
}

enum plain_step plain_step(uint64_t deadline)
{
    if (!grey_is_drained(parity_of(marking_word())))
        return PLAIN_WAIT;
    if (shade_some_lasting_roots(deadline))
        return PLAIN_MARK;
    markers_dismiss();
    bool unknown = cycle.pages == SIZE_MAX;
    bool shrinks = cycle.pages > FEW_PAGES && cycle.pages < cycle.pages_before / 2;
    return unknown || (shrinks && cycle.rescans < MOST_RESCANS) ? PLAIN_RESCAN : PLAIN_STOP;
}
