/* An allocation that finds no room first runs a full cycle. If that is not enough it trims the
 * heap, and may take a hole that is meant for a bigger size. It gives up once the program would
 * spend nearly all its time in such cycles. */
#include "mutator/room.h"

#include "collector/assist.h"
#include "collector/cycle.h"
#include "collector/events.h"
#include "collector/schedule.h"
#include "finalizers/queue.h"
#include "heap/allocator.h"
#include "heap/trim.h"
#include "threads/thread.h"

enum {
    /* Other threads may take what a cycle frees, so one failure after it proves nothing. */
    MOST_CYCLES = 16,
    /* To allocate less than this share of the heap between failures, so many times running, is to
     * thrash. */
    THRASHING_SHARE = 256,
    THRASHING_CYCLES = 8,
};

#define PATIENCE_WITH_FINALIZERS SECOND

/* What is known of the full cycles that failed allocations have asked for. One is "in haste" if
 * little was allocated since the last. Threads may race on these, which does no harm. */
static struct {
    _Atomic uint64_t number, total; /* at the last: full cycles so far, and bytes allocated */
    _Atomic unsigned in_haste;
    _Atomic bool trimmed;
} cycles;

/* An object with a finalizer outlasts the cycle that finds it dead. The wait is bounded, since a
 * finalizer may need a lock that this thread holds. */
static void collect_finalized_too(void)
{
    uint64_t finished = finalizer_queue_finished();
    assist_full_cycle(true);
    if (finalizer_queue_total() == finished)
        return;
    thread_leave();
    if (finalizer_queue_has_thread())
        finalizer_queue_await(PATIENCE_WITH_FINALIZERS);
    thread_enter();
    if (finalizer_queue_finished() != finished)
        assist_full_cycle(true);
}

/* How many of the last cycles came in haste. Threads that failed together count theirs once. */
static unsigned count_cycle(void)
{
    uint64_t number = schedule_fulls_begun(), total = allocator_total();
    if (atomic_exchange(&cycles.number, number) != number) {
        bool hasty =
            total - atomic_exchange(&cycles.total, total) < pages_capacity() / THRASHING_SHARE;
        cycles.in_haste = hasty ? cycles.in_haste + 1 : 0;
    }
    return cycles.in_haste;
}

static bool is_too_much(size_t held, size_t bytes)
{
    return pacer_is_exhausted(pages_capacity(), held) || held + bytes > pages_capacity();
}

/* Judges by live data: what other threads have allocated since the cycle began may be garbage. The
 * holes of other classes count as free until the program thrashes. */
static bool has_room_once_trimmed(const struct cell_class *class, size_t bytes, bool thrashes)
{
    struct trim_report trimmed = trim_heap(class);
    size_t live = schedule_history().live;
    return !is_too_much(subtract(live, trimmed.large_ends) + (thrashes ? trimmed.stranded : 0),
                        bytes);
}

/* What it frees may be enough, and a new cycle would then find next to nothing. */
static void finish_running_cycle(void)
{
    uint64_t start = os_now();
    assist_lock_cycle(true);
    cycle_unlock();
    events_delay(DELAY_WAIT, start, os_now());
}

bool make_room(struct attempts *attempts, const struct cell_class *class, size_t bytes)
{
    allocator_bill(&this_thread.allocator);
    if (!attempts->waited && cycle_phase() != PHASE_IDLE) {
        finish_running_cycle();
        return attempts->waited = true;
    }
    bool others_allocated = attempts->total != allocator_total();
    attempts->total = allocator_total();
    if (++attempts->failed > MOST_CYCLES || (attempts->trimmed && !others_allocated))
        return false;
    collect_finalized_too();
    unsigned in_haste = count_cycle();
    /* Trimming takes from classes pages that they may soon need, so it is the last resort. */
    bool can_go_on = spans_have_holes(class) ||
                     pages_room() >= MAX(bytes, (size_t) class->span_blocks * BLOCK_BYTES);
    attempts->trimmed = !can_go_on || in_haste || attempts->failed > 1 ||
                        is_too_much(schedule_history().live, bytes);
    cycles.trimmed = attempts->trimmed;
    return !attempts->trimmed || has_room_once_trimmed(class, bytes, in_haste >= THRASHING_CYCLES);
}

static void *take_cell(struct cell_class *class)
{
    void *cell;
    if (allocator_bump(class, &cell))
        return cell;
    return allocator_refill(&this_thread.allocator, class);
}

/* While room is scarce: a hole of up to twice the size, or NULL. */
static void *borrow_cell(const struct cell_class *class)
{
    struct layout *layout = class->layout;
    /* The runtime's own objects may rely on their sizes. */
    if (!cycles.trimmed || !(layout_is_untyped(layout) || layout->fields))
        return NULL;
    /* The caller may rely on any alignment that the size implies. */
    size_t alignment = class->bytes & -class->bytes;
    size_t largest = MIN(2 * class->bytes, LARGEST_CELL);
    for (size_t bytes = class->bytes + alignment; bytes <= largest; bytes += alignment) {
        struct cell_class *lender = layout_class(layout, bytes);
        void *cell = lender && lender->bytes == bytes ? take_cell(lender) : NULL;
        if (cell)
            return cell;
    }
    return NULL;
}

void *refill_with_effort(struct cell_class *class)
{
    void *cell = NULL;
    for (struct attempts attempts = {0}; !cell;) {
        if (!pages_grow(class->span_blocks) &&
            ((cell = borrow_cell(class)) || !make_room(&attempts, class, class->bytes)))
            break;
        cell = take_cell(class);
    }
    return cell;
}
