/* Runs a round by walking glibc's list of threads. The round is over when one walk, which is
 * atomic with respect to the creation of threads, finds that all have answered. */
#include "threads/handshake.h"

/* A thread that allocates answers well within this; one that does not is signalled after it. */
#define PATIENCE (100 * MICROSECOND)
#define SHORTEST_PAUSE (20 * MICROSECOND)

static struct {
    _Alignas(CACHE_LINE) uint32_t message;
    bool published;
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
static bool urge(struct glibc_thread *owner, int id, bool impatient)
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

/* A thread may be made, end and be joined between two walks, unseen. Its result then still lies in
 * its descriptor. Results that were taken before the round are of no interest. */
UNSANITIZED static void take_joined_results(bool wanted)
{
    for (struct glibc_thread *owner = NULL; (owner = glibc_next_joined(owner));) {
        void **result = glibc_result(owner);
        if (*result && !glibc_thread_id(owner)) {
            if (wanted)
                thread_actions()->hand_over(*result);
            *result = NULL;
        }
    }
}

struct walk {
    bool all_answered;
    bool out_of_time;
    bool met_idle; /* a thread that has not started, or has ended */
};

/* Once out of time it only counts the laggards, so that none of them can end unnoticed. */
UNSANITIZED static struct walk walk(uint64_t deadline, bool impatient)
{
    struct walk found = {.all_answered = true};
    unsigned urged = 0;
    handshake.round.threads = handshake.round.running = 0;
    for (struct glibc_thread *owner = NULL; (owner = glibc_next_thread(owner));) {
        struct thread *thread = thread_of(owner);
        int id = glibc_thread_id(owner);
        if (!id) {
            thread_actions()->hand_over(*glibc_argument(owner));
            thread_actions()->hand_over(*glibc_result(owner));
            thread_stop_awaiting(thread);
            found.met_idle = true;
            continue;
        }
        if (atomic_load_explicit(&thread->background, memory_order_relaxed)) {
            thread_stop_awaiting(thread);
            continue;
        }
        handshake.round.threads++;
        /* One that is parked while busy is waiting for this cycle, and wants its core back. */
        handshake.round.running +=
            (atomic_load_explicit(&thread->state, memory_order_relaxed) < THREAD_PARKED ||
             thread->busy) &&
            !atomic_load_explicit(&thread->blocked, memory_order_relaxed);
        bool answered = has_answered(thread);
        if (!answered && !found.out_of_time)
            found.out_of_time = ++urged % 16 == 0 && os_now() > deadline;
        if (answered || (!found.out_of_time && urge(owner, id, impatient))) {
            thread_stop_awaiting(thread);
        } else {
            thread_await(thread);
            found.all_answered = false;
        }
    }
    return found;
}

static void end_round(void)
{
    handshake.round.lost_thread = threads_awaited();
    if (handshake.round.lost_thread)
        threads_forget_awaited();
    handshake.last = handshake.round;
}

bool handshake_poll(uint64_t deadline, bool impatient)
{
    uint64_t now = os_now();
    if ((now < handshake.next_walk && threads_awaited()) || !glibc_try_lock_threads())
        return false;
    take_joined_results(handshake.published);
    if (!handshake.published) {
        publish(handshake.message);
        handshake.published = true;
        handshake.published_at = now;
    }
    impatient |= now - handshake.published_at > PATIENCE;
    struct walk found = walk(deadline, impatient);
    /* Its creator may have given that thread its argument, and then answered, behind the walk. */
    if (found.all_answered && found.met_idle)
        found = walk(deadline, impatient);
    glibc_unlock_threads();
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

bool handshake_anyone_left(void)
{
    if (!glibc_try_lock_threads())
        return true;
    struct glibc_thread *owner = glibc_next_thread(NULL);
    while (owner && (!glibc_thread_id(owner) || atomic_load(&thread_of(owner)->background)))
        owner = glibc_next_thread(owner);
    glibc_unlock_threads();
    return owner;
}
