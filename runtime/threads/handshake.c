/* Runs a round by walking the list of threads. The round is over when one walk, which misses
 * no thread that is made meanwhile, finds that all have answered. */
#include "threads/handshake.h"

#include "threads/stop.h"

/* A thread that allocates answers well within this; one that does not is signalled after it. */
#define PATIENCE (100 * MICROSECOND)
#define SHORTEST_PAUSE (20 * MICROSECOND)
#define HOLD_PER_SPOILED_ROUND (2 * MILLISECOND)

enum { SPOILED_ROUNDS_TO_BEAR = 2 };

static struct {
    _Alignas(CACHE_LINE) uint32_t message;
    bool published;
    unsigned spoiled; /* rounds in a row with this message that may have lost a thread */
    uint64_t published_at, next_walk;
    struct round round, last;
} handshake;

static uint32_t ticket(void)
{
    return (uint32_t)(atomic_load_explicit(&request.word, memory_order_relaxed) >> 32);
}

static void publish(uint32_t message)
{
    /* New threads have answered ticket 0. */
    uint32_t next = ticket() + 1 == STOP_TICKET ? 1 : ticket() + 1;
    atomic_store(&request.word, (uint64_t)next << 32 | message);
}

void handshake_start(uint32_t message)
{
    publish(message);
}

void handshake_ask(uint32_t message)
{
    bool again = message == handshake.message && handshake.last.lost_thread;
    handshake.spoiled = again ? handshake.spoiled + 1 : 0;
    handshake.message = message;
    handshake.published = false;
    handshake.next_walk = 0;
    handshake.round = (struct round){0};
}

static bool has_answered(struct thread *thread)
{
    /* Pairs with the release in thread_answer_for. */
    return atomic_load_explicit(&thread->answered, memory_order_acquire) == ticket();
}

/* Returns whether the thread has answered. */
static bool urge(struct os_thread *owner, int id, bool impatient)
{
    struct thread *thread = thread_of(owner);
    if (thread == &this_thread) {
        thread_answer(AT_ALLOCATION);
    } else if (thread_try_hold(thread)) {
        thread_answer_for(owner, WHILE_PARKED);
        thread_let_go(thread);
    } else {
        thread_await(thread);
        if (impatient || atomic_load_explicit(&thread->needs_signal, memory_order_relaxed))
            handshake.round.signals += thread_signal(thread, id);
    }
    return has_answered(thread);
}

/* One that is parked while busy is waiting for this cycle, and wants its core back. */
UNSANITIZED bool handshake_finds_running(struct thread *thread)
{
    return (atomic_load_explicit(&thread->state, memory_order_relaxed) < THREAD_PARKED ||
            thread->busy) &&
           !atomic_load_explicit(&thread->blocked, memory_order_relaxed);
}

struct walk {
    bool all_answered;
    bool out_of_time;
    bool met_idle; /* a thread that has not started, or has ended */
};

UNSANITIZED static struct walk walk(uint64_t deadline, bool impatient)
{
    struct walk found = {.all_answered = true};
    unsigned urged = 0;
    handshake.round.threads = handshake.round.running = 0;
    for (struct os_thread *owner = NULL; (owner = os_threads_next(owner));) {
        /* Threads lie far apart, and the atomics of one answer hold up the next one's misses. */
        os_threads_prefetch_next(owner, THREAD_HOT_BYTES, &mf_this_thread_);
        int id = os_thread_id(owner);
        if (!id) {
            thread_actions()->hand_over(*os_thread_argument(owner));
            thread_actions()->hand_over(*os_thread_result(owner));
            found.met_idle = true;
            continue;
        }
        struct thread *thread = thread_of(owner);
        if (atomic_load_explicit(&thread->background, memory_order_relaxed)) {
            thread_stop_awaiting(thread);
            continue;
        }
        handshake.round.threads++;
        handshake.round.running += handshake_finds_running(thread);
        bool answered = has_answered(thread);
        if (!answered && ++urged % 16 == 0 && os_now() > deadline)
            return (struct walk){.out_of_time = true};
        if (answered || urge(owner, id, impatient))
            thread_stop_awaiting(thread);
        else
            found.all_answered = false;
    }
    return found;
}

/* While the lock is held no thread can come or go, so a round that ends within one hold is sure to
 * count. The hold is bounded, since a thread may need the lock before it can answer. */
static void walk_without_letting_go(uint64_t now)
{
    uint64_t end = now + handshake.spoiled * HOLD_PER_SPOILED_ROUND;
    while (!walk(FOREVER, true).all_answered && os_now() < end)
        os_sleep(SHORTEST_PAUSE);
}

static void end_round(void)
{
    threads_forget_awaited();
    handshake.last = handshake.round;
}

bool handshake_poll(uint64_t deadline, bool impatient)
{
    uint64_t now = os_now();
    if ((now < handshake.next_walk && threads_awaited()) || !os_threads_try_lock())
        return false;
    /* A thread may be made, end and be joined between two walks, with the only pointer. */
    handshake.round.lost_thread |= os_threads_changed() && handshake.published;
    if (!handshake.published) {
        publish(handshake.message);
        handshake.published = true;
        handshake.published_at = now;
        if (handshake.spoiled > SPOILED_ROUNDS_TO_BEAR)
            walk_without_letting_go(now);
    }
    impatient |= now - handshake.published_at > PATIENCE;
    struct walk found = walk(deadline, impatient);
    /* Its creator may have given that thread its argument, and then answered, behind the walk. */
    if (found.all_answered && found.met_idle)
        found = walk(deadline, impatient);
    os_threads_unlock();
    if (found.all_answered) {
        end_round();
    } else if (!found.out_of_time) {
        uint64_t end = os_now();
        handshake.next_walk = end + MAX(end - now, SHORTEST_PAUSE);
    }
    return found.all_answered;
}

struct round handshake_last_round(void)
{
    return handshake.last;
}

bool handshake_anyone_runs(void)
{
    if (!os_threads_try_lock())
        return true;
    struct os_thread *owner = threads_next_stopped(NULL);
    while (owner && !handshake_finds_running(thread_of(owner)))
        owner = threads_next_stopped(owner);
    os_threads_unlock();
    return owner;
}
