/* Stops and resumes the threads, tells the hooks of it, and scans the roots in between. */
#include "collector/plain_stop.h"

#include "collector/answer.h"
#include "collector/colours.h"
#include "collector/roots.h"
#include "collector/schedule.h"
#include "collector/thread_roots.h"
#include "fibers/suspended.h"
#include "grey/marker.h"
#include "heap/written.h"
#include "os/assert.h"
#include "threads/handshake.h"
#include "threads/hooks.h"
#include "threads/peers.h"
#include "threads/stop.h"

#define SLICE (50 * MICROSECOND)
/* A stopped thread that has found no marking to do for this long goes to sleep. */
#define HELPERS_PATIENCE (300 * MICROSECOND)
/* With room for the program's mark procedures. */
#define STACK_FOR_MARKING (32 * KIB)

/* As much of the roots takes as long to scan. */
enum { BYTES_PER_THREAD = 512, BYTES_PER_STOP = 128 * 1024 };

/* The stopped threads that help. Either one sees that it is not `wanted`, or is seen `marking`. */
static struct {
    _Alignas(CACHE_LINE) _Atomic bool wanted;
    _Atomic unsigned awake, marking;
    unsigned most; /* fixed */
} helpers;

static struct mark_buffer marks;

/* The barrier stays off. */
static uint32_t message(void)
{
    return colours_young() << MF_OWN_SLOTS_;
}

void plain_stop_start(unsigned cores)
{
    helpers.most = cores - 1;
    handshake_start(message());
}

void plain_forget_after_fork(void)
{
    atomic_store(&helpers.awake, 0);
    atomic_store(&helpers.marking, 0);
    written_forget_after_fork();
}

static bool help_mark(uint64_t deadline)
{
    atomic_fetch_add(&helpers.marking, 1);
    bool worked = atomic_load(&helpers.wanted) && marker_run(SIZE_MAX, deadline);
    atomic_fetch_sub(&helpers.marking, 1);
    return worked;
}

/* The thread may be on a sigaltstack or a fiber's stack, which are often of a few KiB. */
static bool has_room_to_mark(void)
{
    if (this_thread.signal_stack_end || this_thread.stack_switch.low)
        return false;
    const char *here = __builtin_frame_address(0);
    struct os_stack own = os_thread_stack(os_thread_self());
    return here >= own.low + STACK_FOR_MARKING && here < own.high;
}

/* A stopped thread has a core and a warm cache, and goes on sooner if it has not slept. */
static void help_while_stopped(void)
{
    if (!has_room_to_mark())
        return;
    if (atomic_fetch_add(&helpers.awake, 1) < helpers.most) {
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

void plain_admit_markers(void)
{
    markers_admit(marking_word());
    atomic_store(&helpers.wanted, true);
}

void plain_dismiss_markers(void)
{
    markers_dismiss();
    atomic_store(&helpers.wanted, false);
    for (unsigned tries = 0; !markers_have_left() || atomic_load(&helpers.marking); tries++)
        tries < 1000 ? os_relax() : os_yield();
}

/* Only once all are held is it sure that no thread is about to return from mf_disable. */
static bool hold_threads(void)
{
    if (!threads_try_stop(help_while_stopped))
        return false;
    if (!schedule_is_disabled())
        return true;
    threads_resume(message());
    return false;
}

bool plain_stop(bool full)
{
    ASSERT_RULE(13, !atomic_load(&this_thread.background));
    if (!markers_have_left() || !hooks_allow_stop())
        return false;
    hooks_tell(MF_WILL_STOP_, full);
    bool held = hold_threads();
    hooks_tell(held ? MF_STOPPED_ : MF_RESUMED_, full);
    if (!held)
        return false;
    schedule_count_running(threads_were_running());
    for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));)
        mark_buffer_flush(&thread_of(owner)->marks);
    return true;
}

void plain_resume(bool full)
{
    for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));)
        answer(owner, message(), owner == os_thread_self() ? AT_ALLOCATION : WHILE_PARKED);
    if (condemned_in(marking_word()) && marking_word() & MARKING_DONE)
        hooks_tell(MF_MARKING_ENDED_, full);
    hooks_tell(MF_WILL_RESUME_, full);
    threads_resume(message());
    hooks_tell(MF_RESUMED_, full);
}

static void scan_roots(const char *start, const char *end, void *bytes)
{
    *(size_t *)bytes += (size_t)(end - start);
    shade_roots(start, end, &marks);
}

static void scan_stack(const char *start, const char *end, void *bytes)
{
    *(size_t *)bytes += (size_t)(end - start);
    shade_stack(start, end, &marks);
}

static bool scan_threads(size_t *bytes)
{
    bool whole = true;
    for (struct os_thread *owner = NULL; (owner = os_threads_next(owner));) {
        *bytes += BYTES_PER_THREAD;
        if (!os_thread_id(owner)) {
            thread_hand_over_its_pointers(owner);
        } else if (thread_is_stopped(owner)) {
            whole &= thread_visit_roots(owner, scan_stack, scan_roots, bytes);
            answer_hand_over(thread_of(owner)->joined);
        }
    }
    return whole;
}

void plain_shade_hooked_roots(size_t *bytes)
{
    hooks_visit_roots(scan_roots, bytes);
}

bool plain_shade_roots(size_t *bytes)
{
    *bytes += BYTES_PER_STOP;
    bool whole = scan_threads(bytes);
    mark_buffer_flush(&marks);
    suspended_visit(scan_stack, bytes);
    suspended_visit_reached(scan_roots, bytes);
    for (struct os_globals_walk globals = {0}; !os_visit_globals(&globals, scan_roots, bytes);)
        continue;
    roots_visit_all_ranges(scan_roots, bytes);
    mark_buffer_flush(&marks);
    return whole;
}

bool plain_shade_reached_stacks(size_t *bytes)
{
    bool any = suspended_visit_reached(scan_roots, bytes);
    mark_buffer_flush(&marks);
    return any;
}
