/* Answers in the signal's handler, and sees to the call that the signal has interrupted. */
#include "threads/interrupted.h"

#include "os/sanitizers.h"
#include "threads/thread.h"

/* The program's handlers run on top of a wait that is finished on a sigaltstack. */
#define ROOM_FOR_HANDLERS (48 * KIB)

static _Atomic bool parks_restarted_waits;

enum { MOST_CALLS_FOR_WAY = 16 };

/* Written by the asker. */
static struct {
    _Atomic uint64_t until;
    _Atomic bool by_sleeping;
} way;

UNSANITIZED static NOINLINE void finish_wait_parked(struct os_interruption *interruption)
{
    struct os_cleanup cleanup;
    struct os_cleanup *outer = thread_push_cleanup(&cleanup);
    thread_park();
    atomic_store_explicit(&this_thread.blocked, false, memory_order_relaxed);
    os_finish_wait(interruption);
    thread_unpark();
    thread_pop_cleanup(outer);
}

/* Whether the handler may go on in a runtime that is built with ThreadSanitizer. If not, the asker
 * sends another signal later. */
UNSANITIZED static bool may_run_race_checked_code(const struct os_interruption *interruption)
{
    /* After pthread_exit it still counts the thread's calls as under way, even once it has dropped
     * its state for the thread. */
    if (this_thread.allocator.closed)
        return false;
    enum interrupted found = sanitizers_classify(interruption);
    if (found == SANITIZER_THREAD)
        atomic_store(&this_thread.background, true);
    return found == PROGRAM_CODE;
}

static bool has_room_for_handlers(void)
{
    const char *low = this_thread.stack_switch.low;
    return !low || (size_t)((const char *)__builtin_frame_address(0) - low) >= ROOM_FOR_HANDLERS;
}

void threads_make_way_until(uint64_t time, bool by_sleeping)
{
    atomic_store_explicit(&way.by_sleeping, by_sleeping, memory_order_relaxed);
    atomic_store_explicit(&way.until, time, memory_order_relaxed);
}

/* Parked, so that the rounds of that time need no more of this thread. One that has yielded often
 * gets its core back only when way is called for again. It then stays, but not for ever. */
static NOINLINE void make_way(void)
{
    uint64_t until = atomic_load_explicit(&way.until, memory_order_relaxed), now = os_now();
    if (now >= until || this_thread.shielded)
        return;
    thread_set_busy(true);
    {
        ROOTS_BEGIN_HERE();
        for (unsigned calls = 1; now < until && calls <= MOST_CALLS_FOR_WAY; now = os_now()) {
            bool sleeps = atomic_load_explicit(&way.by_sleeping, memory_order_relaxed);
            thread_sleep_parked(sleeps ? until - now : 0);
            uint64_t next = atomic_load_explicit(&way.until, memory_order_relaxed);
            calls += next != until;
            until = next;
        }
    }
    thread_set_busy(false);
    thread_answer_if_asked();
}

UNSANITIZED static void on_interrupt(struct os_interruption *interruption)
{
    struct thread *own = os_own_record ? os_own_record : os_make_own_record();
    if (!own)
        return;
    own->took_signal = true;
    atomic_store_explicit(&own->resends, 0, memory_order_relaxed);
    atomic_store_explicit(&own->needs_spare, os_needs_spare(interruption), memory_order_relaxed);
    uint32_t state = atomic_load(&own->state);
    while ((state == THREAD_SIGNALLING || state == THREAD_SIGNALLED) &&
           !atomic_compare_exchange_weak(&own->state, &state, THREAD_RUNNING))
        continue;
    if (own->busy || state >= THREAD_PARKED ||
        (RUNTIME_IS_RACE_CHECKED && !may_run_race_checked_code(interruption)))
        return;
    if (os_threads_need_telling())
        thread_try_to_watch_for_end();
    struct os_stack_switch outer = own->stack_switch, made = os_stack_switch_of(interruption);
    own->stack_switch = made.low ? made : outer;
    own->interrupted = true;
    thread_answer_if_asked();
    if (!os_was_blocked(interruption))
        make_way();
    own->interrupted = false;
    atomic_store_explicit(&this_thread.needs_signal, true, memory_order_relaxed);
    atomic_store_explicit(&this_thread.blocked, os_was_blocked(interruption), memory_order_relaxed);
    /* Parking delivers the signals that were put off, and this handler's return would block them
     * again. */
    if (!this_thread.owes_signals && !this_thread.shielded &&
        atomic_load_explicit(&parks_restarted_waits, memory_order_relaxed) &&
        os_can_finish_wait(interruption) && !os_call_off_wait(interruption) &&
        has_room_for_handlers())
        finish_wait_parked(interruption);
    bool has_room = has_room_for_handlers();
    own->stack_switch = outer;
    os_finish_sleep(interruption, has_room);
}

void threads_park_restarted_waits(void)
{
    atomic_store_explicit(&parks_restarted_waits, true, memory_order_relaxed);
}

void threads_take_signals(void)
{
    os_on_interrupt(on_interrupt);
}
