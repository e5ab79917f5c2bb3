/* Collects, then trims, and gives up once cycles would follow each other with little in between. */
#include "mutator/room.h"

#include "collector/assist.h"
#include "collector/extensions/due.h"
#include "collector/schedule.h"
#include "heap/spans.h"
#include "heap/trim.h"
#include "threads/thread.h"

enum {
    /* Other threads may take what a cycle frees, so one failure after it proves nothing. */
    MOST_CYCLES = 16,
    /* Shares of the heap. With this much free, trimming is not worth its page faults. */
    ROOMY_SHARE = 16,
    /* To allocate less between two failures is to thrash. */
    THRASHING_SHARE = 256,
};

#define PATIENCE_WITH_FINALIZERS SECOND

/* What all threads had allocated at the end of the last cycle that a failure asked for. */
static _Atomic uint64_t total_at_last_cycle;

/* An object with a finalizer outlasts the cycle that finds it dead. The wait is bounded, since a
 * finalizer may need a lock that this thread holds. */
static void collect_finalized_too(void)
{
    uint64_t finished = due_finished();
    assist_full_cycle(true);
    if (due_total() == finished)
        return;
    thread_leave();
    if (due_has_thread())
        due_await(PATIENCE_WITH_FINALIZERS);
    thread_enter();
    if (due_finished() != finished)
        assist_full_cycle(true);
}

/* Judges by live data: what other threads have allocated since the cycle began may be garbage. The
 * holes of other classes count as free for as long as the program gets on by filling them. */
static bool has_room_once_trimmed(const struct cell_class *class, size_t bytes, size_t progress)
{
    struct trim_report trimmed = trim_heap(class);
    size_t capacity = pages_capacity(), live = schedule_history().live;
    size_t held = live - MIN(trimmed.large_ends, live);
    if (progress < capacity / THRASHING_SHARE)
        held += trimmed.stranded;
    return !pacer_is_exhausted(capacity, held) && held + bytes <= capacity;
}

bool make_room(struct attempts *attempts, const struct cell_class *class, size_t bytes)
{
    allocator_bill(&this_thread.allocator);
    uint64_t before = atomic_load_explicit(&total_at_last_cycle, memory_order_relaxed);
    bool others_allocated = attempts->total != allocator_total();
    attempts->total = allocator_total();
    if (++attempts->failed > (others_allocated ? MOST_CYCLES : 1))
        return false;
    collect_finalized_too();
    uint64_t after = allocator_total();
    atomic_store_explicit(&total_at_last_cycle, after, memory_order_relaxed);
    return pages_room() >= bytes + pages_capacity() / ROOMY_SHARE ||
           has_room_once_trimmed(class, bytes, after - before);
}
