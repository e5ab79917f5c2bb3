/* A thread's answer: take the state that is asked for, shade own roots, flush. */
#include "collector/answer.h"

#include "collector/events.h"
#include "collector/large_roots.h"
#include "collector/schedule.h"
#include "collector/thread_roots.h"
#include "collector/timeline.h"
#include "grey/marker.h"
#include "os/assert.h"

/* Enough to outrun a thread that unlinks a list ahead of the markers. */
enum { MARK_AHEAD_WORK = 32 * 1024 };
#define MARK_AHEAD_TIME (20 * MICROSECOND)

/* The first try at an answer scans this much of a deep stack. */
enum { STACK_BUDGET = 512 * 1024, MOST_DOUBLINGS = 30 };
/* Between two tries of its own, a thread gets on with its work for this long. */
#define REST (100 * MICROSECOND)

static uint32_t cycle; /* the asker's */
static _Alignas(CACHE_LINE) _Atomic size_t root_bytes;

struct root_scan {
    struct mark_buffer *marks;
    struct os_thread *owner;
    size_t bytes;
    size_t budget;
    bool unfinished;
    bool in_heap;       /* some of the stack is a collected object */
    uintptr_t spent_at; /* where the budget ran out, or 0 */
};

static void scan_frames(const char *start, const char *end, void *context)
{
    struct root_scan *scan = context;
    scan->bytes += (size_t)(end - start);
    shade_stack(start, end, scan->marks);
}

static void scan_stack(const char *start, const char *end, void *context)
{
    struct root_scan *scan = context;
    scan->in_heap |= heap_offset_of((uintptr_t)start) < heap_top();
    if ((size_t)(end - start) < LARGE_ROOTS) {
        scan_frames(start, end, scan);
        return;
    }
    struct large_scan large = {scan_frames, scan, .budget = scan->budget,
                               .stack = os_thread_stack(scan->owner)};
    size_t before = scan->bytes;
    const char *reached = large_roots_scan(start, end, &large);
    scan->bytes = before + large.recurring;
    if (!reached)
        scan_frames(start, end, scan);
    if (!reached || reached == end)
        return;
    scan->unfinished = true;
    if (!large.budget)
        scan->spent_at = (uintptr_t)reached;
}

static void scan_locals(const char *start, const char *end, void *context)
{
    struct root_scan *scan = context;
    scan->bytes += (size_t)(end - start);
    shade_roots(start, end, scan->marks);
}

/* Each try reads again what has been written since the last. If that takes most of its budget, the
 * next gets twice as much, so a few tries do however fast the thread writes to its stack. */
static void plan_next_try(struct deep_scan *deep, const struct root_scan *scan)
{
    if (!scan->unfinished) {
        *deep = (struct deep_scan){0};
        return;
    }
    if (scan->spent_at && scan->spent_at < deep->furthest + scan->budget / 2)
        deep->doublings = MIN(deep->doublings + 1, MOST_DOUBLINGS);
    deep->furthest = MAX(deep->furthest, scan->spent_at);
    deep->rests_until = os_now() + REST;
}

static bool is_resting(const struct deep_scan *deep)
{
    return deep->rests_until && os_now() < deep->rests_until && !schedule_is_awaited();
}

static struct root_scan scan_roots(struct os_thread *owner)
{
    struct thread *thread = thread_of(owner);
    struct root_scan scan = {&thread->marks, owner,
                             .budget = (size_t)STACK_BUDGET << thread->deep_scan.doublings};
    bool whole = thread_visit_roots(owner, scan_stack, scan_locals, &scan);
    atomic_fetch_add_explicit(&root_bytes, scan.bytes, memory_order_relaxed);
    plan_next_try(&thread->deep_scan, &scan);
    scan.unfinished |= !whole;
    return scan;
}

/* A thread that stays parked needs one scan per cycle. The first may leave newborns white; after
 * the second, all that it holds is black until a full cycle. */
static bool scan_parked_roots(struct os_thread *owner, bool full)
{
    struct thread *thread = thread_of(owner);
    const char *joined = (const char *)&thread->joined;
    shade_roots(joined, joined + sizeof thread->joined, &thread->marks);
    if ((thread->parked_scans && thread->scanned_in == cycle) ||
        (thread->parked_scans >= SCANS_UNTIL_BLACK && !full))
        return true;
    struct root_scan scan = scan_roots(owner);
    if (scan.unfinished)
        return false;
    /* The scan does not count if another thread may yet write to this stack with no shading. One
     * whose barrier is still off may do so in step 2 (rule 3). Any thread may if the stack is a
     * young object, which no marker scans if it is pointer-free (rule 2). */
    if (thread->allocator.young & condemned_in(marking_word()) || scan.in_heap)
        return true;
    thread->scanned_in = cycle;
    thread->parked_scans = MIN(thread->parked_scans + 1, SCANS_UNTIL_BLACK);
    return true;
}

static void take_state(struct os_thread *owner, uint32_t message, enum answer_place place)
{
    struct thread *thread = thread_of(owner);
    unsigned young = message >> MF_OWN_SLOTS_ & ANY_YOUNG;
    struct mf_thread_ *fast = os_thread_variable(owner, &mf_this_thread_);
    ASSERT_RULE(3, fast->barrier || !(message & BARRIER_ON) || message & SHADE_ROOTS);
    if (thread->allocator.young != young) {
        ASSERT_RULE(2, !fast->stack_bytes);
        ASSERT_RULE(3,
                    place != WHILE_PARKED || !thread->parked_scans || thread->scanned_in != cycle);
        allocator_retire(&thread->allocator, place != AT_ALLOCATION);
        thread->allocator.young = young;
        thread->marks.uncounted = thread->marks.next_slot = 0;
        thread->marks.first_slot = thread->marks.global_stores = 0;
        thread->marks.slots_are_full = false;
    }
    bool on = message & (BARRIER_ON | CHECK_STORES);
    /* Read with any start that the window had before, the whole length still covers every slot. */
    fast->window_bytes = on ? 0 : UINTPTR_MAX;
    fast->stack_bytes = 0;
    unsigned colours =
        message & CHECK_STORES ? 0 : (message & 0xffff) | remembered_bit(young) << MF_OWN_SLOTS_;
    fast->barrier = on ? MF_BARRIER_IS_ON_ | colours : 0;
}

bool answer(struct os_thread *owner, uint32_t message, enum answer_place place)
{
    /* An answer inside an assist is timed as part of it. */
    bool timed = place == ANYWHERE && message & SHADE_ROOTS;
    bool on_timeline = place != WHILE_PARKED && timeline_file_is_on();
    uint64_t start = timed || on_timeline ? events_begin() : 0;
    struct mark_buffer *marks = &thread_of(owner)->marks;
    take_state(owner, message, place);

    valgrind_ignore_errors(true);
    bool whole = true;
    if (message & SHADE_ROOTS && !(marking_word() & MARKING_DONE))
        whole = place == WHILE_PARKED
                    ? scan_parked_roots(owner, message & FULL_CYCLE)
                    : !is_resting(&thread_of(owner)->deep_scan) && !scan_roots(owner).unfinished;
    bool found = marks->shaded_condemned;
    mark_buffer_report(marks);
    if (found && message & MARK_AHEAD && place != WHILE_PARKED)
        marker_run_own(MARK_AHEAD_WORK, os_now() + MARK_AHEAD_TIME);
    valgrind_ignore_errors(false);
    ASSERT_RULE(4, !marks->shaded_condemned && !marks->chunks[0] && !marks->chunks[1]);
    if (timed)
        events_delay(DELAY_HANDSHAKE, start, os_now());
    else if (on_timeline)
        timeline_delay(DELAY_HANDSHAKE, start, os_now());
    return whole;
}

void answer_hand_over(const void *pointer)
{
    if (heap_offset_of((uintptr_t)pointer) >= heap_top())
        return;
    struct mark_buffer marks = {0};
    shade_root_pointer(&marks, pointer);
    mark_buffer_report(&marks);
}

void answers_begin_cycle(bool full)
{
    large_roots_begin_cycle(full);
    cycle++;
    atomic_store_explicit(&root_bytes, 0, memory_order_relaxed);
}

size_t answers_root_bytes(void)
{
    return atomic_load_explicit(&root_bytes, memory_order_relaxed);
}
