/* Answering, parking and ending, as the thread itself does them. */
#include "threads/thread.h"

#include "os/interrupt.h"
#include "os/sanitizers.h"
#include "threads/dormant.h"

#include <pthread.h>

/* Every store takes the slow path until the thread's first answer. */
__thread struct mf_thread_ mf_this_thread_ = {.runs = (struct mf_run_ *)allocator_no_runs,
                                              .barrier = MF_BARRIER_IS_ON_};

/* Set by threads_start, before the first request. */
static const struct thread_actions *_Atomic actions;
static pthread_key_t exit_key;

static _Alignas(CACHE_LINE) _Atomic size_t awaited;
/* Stands for the ends of threads. It is no atomic, since a store to one makes ThreadSanitizer
 * forget what it was given. */
static char ends;

struct thread *thread_make_own(void)
{
    if (!os_make_own_record())
        os_die("cannot record this thread: memory has run out, or it is the child of vfork or "
               "_Fork");
    return os_own_record;
}

const struct thread_actions *thread_actions(void)
{
    return atomic_load_explicit(&actions, memory_order_acquire);
}

void thread_await(struct thread *thread)
{
    if (!atomic_load_explicit(&thread->awaited, memory_order_relaxed)) {
        atomic_fetch_add(&awaited, 1);
        atomic_store(&thread->awaited, true);
    }
}

void thread_stop_awaiting(struct thread *thread)
{
    if (atomic_load_explicit(&thread->awaited, memory_order_relaxed) &&
        atomic_exchange(&thread->awaited, false))
        atomic_fetch_sub(&awaited, 1);
}

size_t threads_awaited(void)
{
    return atomic_load_explicit(&awaited, memory_order_relaxed);
}

void thread_release_end(void)
{
    sanitizers_give(&ends);
}

void threads_acquire_ends(void)
{
    sanitizers_take(&ends);
}

void threads_forget_awaited(void)
{
    atomic_store(&awaited, 0);
    threads_acquire_ends();
}

/* A signal that is on its way must land before the blocking call, which it would cut short. Once
 * it is sent, any system call delivers it, unless it is blocked. If it did land, the state may
 * already tell of the next one. */
static void become_parked(void)
{
    this_thread.parked_scans = 0;
    this_thread.fake_stack = sanitizers_fake_stack();
    sanitizers_give(&this_thread.state);
    for (unsigned tries = 0; !thread_change_state(&this_thread, THREAD_RUNNING, THREAD_PARKED);
         tries++) {
        this_thread.took_signal = false;
        bool sent = atomic_load(&this_thread.state) == THREAD_SIGNALLED;
        os_back_off(tries);
        if (sent && !this_thread.took_signal)
            thread_change_state(&this_thread, THREAD_SIGNALLED, THREAD_RUNNING);
    }
}

static bool is_parked(void)
{
    return atomic_load_explicit(&this_thread.state, memory_order_relaxed) >= THREAD_PARKED;
}

/* A signal handler may do this in the midst of it, so it ends on any state of a running thread.
 * Returns whether the thread was dormant. */
static bool become_running(void)
{
    for (unsigned tries = 0;
         is_parked() && !thread_change_state(&this_thread, THREAD_PARKED, THREAD_RUNNING); tries++)
        os_back_off(tries);
    sanitizers_take(&this_thread.state);
    bool dormant = atomic_load_explicit(&this_thread.dormant, memory_order_relaxed);
    if (unlikely(dormant)) {
        atomic_store(&this_thread.dormant, false);
        dormant_note_waking();
    }
    return dormant;
}

/* A shielded thread may hold a lock that the stop needs, unless it is in an allocation. */
static uint64_t await_request(enum answer_place place)
{
    uint64_t word;
    while ((word = atomic_load(&request.word)) >> 32 == STOP_TICKET &&
           (!this_thread.shielded || this_thread.is_zeroing || place == AT_ALLOCATION)) {
        this_thread.signal_stack_end = os_signal_stack_end();
        become_parked();
        threads_await_resumption();
        become_running();
    }
    sanitizers_take(&request.word);
    return word;
}

void thread_answer_for(struct os_thread *owner, enum answer_place place)
{
    struct thread *thread = thread_of(owner);
    uint64_t word = await_request(place);
    uint32_t ticket = (uint32_t)(word >> 32);
    if (ticket == STOP_TICKET ||
        ticket == atomic_load_explicit(&thread->answered, memory_order_relaxed) ||
        !thread_actions()->answer(owner, (uint32_t)word, place))
        return;
    thread_stop_awaiting(thread);
    if (place != WHILE_PARKED)
        atomic_store_explicit(&thread->resends, 0, memory_order_relaxed);
    /* Pairs with the asker's load, and publishes the answer's work. */
    sanitizers_give(&thread->answered);
    atomic_store_explicit(&thread->answered, ticket, memory_order_release);
}

UNSANITIZED static const char *note_frame(const uintptr_t *frame)
{
    this_thread.frame_note = (struct frame_note){(const char *)frame, frame[1], ~frame[0]};
    return (const char *)frame;
}

NOINLINE void thread_roots_begin(void)
{
    this_thread.stack_pointer = note_frame(__builtin_frame_address(0));
}

static NOINLINE void answer_from_here(enum answer_place place)
{
    ROOTS_BEGIN_HERE();
    thread_answer_for(os_thread_self(), place);
}

void thread_answer(enum answer_place place)
{
    if (!thread_is_asked() || atomic_load_explicit(&this_thread.background, memory_order_relaxed))
        return;
    atomic_store_explicit(&this_thread.needs_signal, false, memory_order_relaxed);
    atomic_store_explicit(&this_thread.blocked, false, memory_order_relaxed);
    if (this_thread.stack_pointer)
        thread_answer_for(os_thread_self(), place);
    else
        answer_from_here(place);
}

void thread_answer_if_asked(void)
{
    if (!thread_is_asked())
        return;
    thread_set_busy(true);
    thread_roots_end(NULL); /* they have begun if a handler cut its parking short */
    thread_answer(ANYWHERE);
    thread_set_busy(false);
}

void thread_deliver_signals(void)
{
    if (unlikely(this_thread.owes_signals) && !this_thread.shielded) {
        this_thread.owes_signals = false;
        os_set_signal_mask(this_thread.signal_mask);
    }
}

void thread_lock(pthread_mutex_t *mutex)
{
    thread_shield();
    pthread_mutex_lock(mutex);
}

void thread_unlock(pthread_mutex_t *mutex)
{
    pthread_mutex_unlock(mutex);
    thread_unshield();
}

void thread_watch_for_end(void)
{
    atomic_store_explicit(&this_thread.watched, true, memory_order_relaxed);
    pthread_setspecific(exit_key, &exit_key);
}

void thread_try_to_watch_for_end(void)
{
    if (exit_key < OS_CHEAP_KEYS &&
        !atomic_load_explicit(&this_thread.watched, memory_order_relaxed))
        thread_watch_for_end();
}

void thread_enter_slow(void)
{
    /* A handler of the program's that Mayfly does not know of may have interrupted a parked
     * call. */
    thread_unpark();
    if (!this_thread.enrolled && !this_thread.allocator.closed) {
        this_thread.enrolled = true;
        thread_watch_for_end();
    }
    while (!this_thread.allocator.young)
        thread_answer_if_asked();
}

void thread_leave_slow(void)
{
    /* Past its destructor a thread may vanish at any moment, so it keeps nothing. */
    if (this_thread.allocator.closed) {
        thread_set_busy(true);
        allocator_bill(&this_thread.allocator);
        mark_buffer_report(&this_thread.marks);
        thread_set_busy(false);
    }
    thread_answer_if_asked();
    if (this_thread.allocator.closed)
        thread_release_end();
    thread_deliver_signals();
}

void thread_end(void)
{
    if (this_thread.enrolled) {
        thread_enter();
        thread_actions()->ending();
        allocator_close(&this_thread.allocator);
        this_thread.enrolled = false;
        thread_leave();
    }
}

/* Destructors run in the order of their keys, for four rounds. A high key gets its turn even if the
 * thread's first call comes from another in the last round; a higher one would need malloc. */
void threads_notice_ends(void (*on_end)(void *))
{
    pthread_key_t lower[OS_CHEAP_KEYS];
    for (size_t count = 0;; lower[count++] = exit_key) {
        if (pthread_key_create(&exit_key, on_end))
            os_die("cannot start: the program has used up all pthread keys");
        if (exit_key >= OS_CHEAP_KEYS - 1) {
            while (count)
                pthread_key_delete(lower[--count]);
            break;
        }
    }
}

static void park(struct parking parking)
{
    /* Busy, so that no handler sees the stack pointer of a thread that is still running. */
    thread_set_busy(true);
    this_thread.stack_pointer = parking.stack_pointer;
    this_thread.signal_stack_end = parking.signal_stack_end;
    become_parked();
    thread_set_busy(false);
    thread_deliver_signals();
}

NOINLINE void thread_park(void)
{
    thread_unpark();
    const char *here = note_frame(__builtin_frame_address(0));
    const char *signal_stack_end = NULL;
    if (thread_actions()) {
        struct os_stack stack = os_thread_stack(os_thread_self());
        bool known = (here >= stack.low && here < stack.high) ||
                     fiber_holds(this_thread.fibers.current, here);
        if (!known || this_thread.ran_handler)
            signal_stack_end = os_signal_stack_end();
    }
    park((struct parking){here, signal_stack_end});
}

void thread_unpark(void)
{
    if (!is_parked())
        return;
    /* A handler that has caught the thread parking or unparking leaves the rest to it. */
    if (this_thread.busy) {
        become_running();
        return;
    }
    thread_set_busy(true);
    bool was_dormant = become_running();
    thread_roots_end(NULL);
    /* Its state may be cycles old, so not even a handler of the program's may come first. */
    if (was_dormant)
        thread_answer(ANYWHERE);
    thread_set_busy(false);
    thread_answer_if_asked();
    if (thread_actions())
        thread_actions()->woke();
    thread_deliver_signals();
}

struct parking thread_interrupt_parking(void)
{
    struct parking parking = {NULL, NULL};
    if (is_parked() && !this_thread.busy)
        parking = (struct parking){this_thread.stack_pointer, this_thread.signal_stack_end};
    thread_unpark();
    return parking;
}

void thread_resume_parking(struct parking parking)
{
    if (parking.stack_pointer)
        park(parking);
}

void thread_sleep_parked(uint64_t duration)
{
    this_thread.signal_stack_end = os_signal_stack_end();
    become_parked();
    if (duration)
        os_sleep(duration);
    else
        os_yield();
    become_running();
}

static void unpark_on_unwind(void *unused)
{
    (void)unused;
    this_thread.cleanup = NULL;
    this_thread.stack_switch = (struct os_stack_switch){0};
    thread_unpark();
}

/* A handler of the program's must find the cleanup both pushed and noted, or neither. */
struct os_cleanup *thread_push_cleanup(struct os_cleanup *cleanup)
{
    struct os_cleanup *outer = this_thread.cleanup;
    if (outer)
        return outer;
    thread_shield();
    os_cleanup_push(cleanup, unpark_on_unwind);
    this_thread.cleanup = cleanup;
    thread_unshield();
    return NULL;
}

void thread_pop_cleanup(struct os_cleanup *outer)
{
    if (outer)
        return;
    thread_shield();
    os_cleanup_pop(this_thread.cleanup);
    this_thread.cleanup = NULL;
    thread_unshield();
}

void threads_start(const struct thread_actions *collector_actions)
{
    atomic_store_explicit(&actions, collector_actions, memory_order_release);
}

void thread_become_background(const char *name)
{
    atomic_store(&this_thread.background, true);
    os_become_background(name);
}

/* It may have answered before it went into the background, and has missed every handshake since.
 * So it forgets that answer, and its first store or allocation takes the slow path (rule 7). */
void thread_become_foreground(void)
{
    mf_this_thread_.window_bytes = 0;
    mf_this_thread_.barrier = MF_BARRIER_IS_ON_;
    this_thread.allocator.young = 0;
    atomic_store(&this_thread.answered, 0);
    atomic_store(&this_thread.background, false);
}
