/* Lists, holds and signals other threads. */
#include "threads/peers.h"

#include <errno.h>

/* Each wait for a silent thread is twice the last: it is reported after 5 seconds, and threads that
 * cannot be listed after 0.3. */
#define FIRST_SILENCE (10 * MILLISECOND)
#define CPU_WITHOUT_SIGNAL (200 * MILLISECOND)

enum { RESENDS_BEFORE_GIVING_UP = 4, RESENDS_BEFORE_REPORT = 8 };

static _Atomic uint64_t unlistable_until;

struct os_thread *threads_next_of_program(struct os_thread *owner)
{
    do
        owner = os_threads_next(owner);
    while (owner && (!os_thread_id(owner) || atomic_load(&thread_of(owner)->background)));
    return owner;
}

UNSANITIZED void thread_hand_over_its_pointers(struct os_thread *owner)
{
    thread_actions()->hand_over(*os_thread_argument(owner));
    thread_actions()->hand_over(*os_thread_result(owner));
}

/* A held thread may set this as it tries to unpark, which is a harmless race. */
UNSANITIZED bool thread_is_busy(const struct thread *thread)
{
    return thread->busy;
}

/* A thread that is parked while busy is waiting for this cycle, and wants its core back. */
UNSANITIZED bool thread_is_running(struct thread *thread)
{
    return (atomic_load_explicit(&thread->state, memory_order_relaxed) < THREAD_PARKED ||
            thread_is_busy(thread)) &&
           !atomic_load_explicit(&thread->blocked, memory_order_relaxed);
}

bool thread_try_hold(struct thread *thread)
{
    return thread_change_state(thread, THREAD_PARKED, THREAD_HELD);
}

void thread_let_go(struct thread *thread)
{
    /* Pairs with the CAS in become_running. */
    atomic_store_explicit(&thread->state, THREAD_PARKED, memory_order_release);
}

static int send_signal(struct thread *thread, int id)
{
    thread->signalled_at = os_now();
    return atomic_load_explicit(&thread->needs_spare, memory_order_relaxed)
               ? os_interrupt_by_spare(id)
               : os_interrupt(id);
}

static void report_silence(int id, int error)
{
    if (id == OS_UNLISTED_THREADS)
        os_say("cannot account for every thread (/proc/self/task: %s); nothing can be freed "
               "meanwhile",
               os_error_text(os_threads_error() ? os_threads_error() : EAGAIN));
    else if (error)
        os_say("thread %d cannot be signalled (%s); nothing can be freed until it calls Mayfly or "
               "blocks",
               id, os_error_text(error));
    else
        os_say("thread %d has taken no signal for 5 seconds: it blocks them all, or is stopped; "
               "nothing can be freed until it does",
               id);
}

static uint64_t silence_after(unsigned resends)
{
    return FIRST_SILENCE << MIN(resends, RESENDS_BEFORE_REPORT);
}

bool threads_are_unlistable(void)
{
    uint64_t until = atomic_load_explicit(&unlistable_until, memory_order_relaxed);
    return unlikely(until) && os_now() < until;
}

/* A thread that only lacks a core must not be sent the spare signal, which its sigwait might take
 * later. */
static bool seems_to_block_signal(struct thread *thread, int id, unsigned resends)
{
    uint64_t used = os_cpu_time_of(id);
    if (!resends)
        thread->cpu_when_late = used;
    return used - thread->cpu_when_late > CPU_WITHOUT_SIGNAL ||
           resends + 1 >= RESENDS_BEFORE_REPORT;
}

/* The signal may have been refused, blocked or discarded. If the first one lands meanwhile, the
 * state stays as it is, so that the thread does not park with the second on its way. */
static bool signal_again(struct thread *thread, int id)
{
    unsigned resends = atomic_load_explicit(&thread->resends, memory_order_relaxed);
    if (os_now() - thread->signalled_at < silence_after(resends) ||
        !thread_change_state(thread, THREAD_SIGNALLED, THREAD_RESENDING))
        return false;
    atomic_store_explicit(&thread->resends, resends + 1, memory_order_relaxed);
    atomic_store_explicit(&thread->needs_spare, false, memory_order_relaxed);
    int error = send_signal(thread, id);
    if (seems_to_block_signal(thread, id, resends))
        os_interrupt_by_spare(id);
    thread_change_state(thread, THREAD_RESENDING, THREAD_SIGNALLED);
    bool is_hopeless = id == OS_UNLISTED_THREADS && os_threads_error();
    if (resends == (is_hopeless ? RESENDS_BEFORE_GIVING_UP : RESENDS_BEFORE_REPORT))
        report_silence(id, error);
    if (is_hopeless && resends >= RESENDS_BEFORE_GIVING_UP)
        atomic_store(&unlistable_until, thread->signalled_at + silence_after(resends + 1));
    return true;
}

bool thread_signal(struct thread *thread, int id)
{
    if (!thread_change_state(thread, THREAD_RUNNING, THREAD_SIGNALLING))
        return signal_again(thread, id);
    send_signal(thread, id);
    thread_change_state(thread, THREAD_SIGNALLING, THREAD_SIGNALLED);
    return true;
}
