/* Runs a round by walking the list of threads. The round is over when one walk, which misses
 * no thread that is made meanwhile, finds that all have answered. */
#include "threads/handshake.h"

#include "threads/dormant.h"
#include "threads/interrupted.h"
#include "threads/peers.h"

/* A thread that allocates answers well within this; one that does not is signalled after it. */
#define PATIENCE (100 * MICROSECOND)
#define SHORTEST_PAUSE (20 * MICROSECOND)
#define HOLD_PER_SPOILED_ROUND (2 * MILLISECOND)
#define FIRST_LATENESS (30 * MICROSECOND) /* a thread with a core has answered by then */
#define MAKING_WAY (500 * MICROSECOND)

enum { SPOILED_ROUNDS_TO_BEAR = 2 };

static struct {
    _Alignas(CACHE_LINE) uint32_t message;
    bool published, skips_dormant;
    unsigned spoiled; /* rounds in a row with this message that may have lost a thread */
    uint64_t published_at, next_walk;
    uint64_t lateness; /* at which the others next make way */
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

void handshake_ask(uint32_t message, bool skips_dormant)
{
    bool again = message == handshake.message && handshake.last.lost_thread;
    handshake.spoiled = again ? handshake.spoiled + 1 : 0;
    handshake.message = message;
    handshake.published = false;
    handshake.skips_dormant = skips_dormant;
    handshake.lateness = FIRST_LATENESS;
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
        /* A thread that is busy would go on from its sleep without answering. */
        if (thread->parked_scans >= SCANS_UNTIL_BLACK && !thread_is_busy(thread))
            atomic_store_explicit(&thread->dormant, true, memory_order_relaxed);
        thread_let_go(thread);
    } else {
        thread_await(thread);
        if (impatient || atomic_load_explicit(&thread->needs_signal, memory_order_relaxed))
            handshake.round.signals += thread_signal(thread, id);
    }
    return has_answered(thread);
}

/* A join stores its result while parked. It then changes the list, so a whole walk sees that. */
UNSANITIZED static bool can_be_skipped(struct thread *thread)
{
    return atomic_load(&thread->dormant) && !thread->joined;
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
    dormant_begin_walk(handshake.skips_dormant);
    for (struct os_thread *owner = NULL; (owner = dormant_walk_next(owner));) {
        /* Threads lie far apart, and the atomics of one answer hold up the next one's misses. */
        os_threads_prefetch_next(owner, THREAD_HOT_BYTES, &mf_this_thread_);
        int id = os_thread_id(owner);
        if (!id || !can_be_skipped(thread_of(owner)))
            dormant_note_other(owner);
        if (!id) {
            thread_hand_over_its_pointers(owner);
            found.met_idle = true;
            continue;
        }
        struct thread *thread = thread_of(owner);
        if (atomic_load_explicit(&thread->background, memory_order_relaxed)) {
            thread_stop_awaiting(thread);
            continue;
        }
        handshake.round.threads++;
        handshake.round.running += thread_is_running(thread);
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

bool handshake_will_wait(void)
{
    return !handshake.published && handshake.spoiled > SPOILED_ROUNDS_TO_BEAR;
}

bool handshake_poll(uint64_t deadline, bool impatient)
{
    uint64_t now = os_now();
    bool holds = handshake_will_wait();
    if ((now < handshake.next_walk && threads_awaited()) || !os_threads_try_lock())
        return false;
    if (os_threads_changed()) {
        dormant_forget_list();
        /* A thread may be made, end and be joined between two walks, with the only pointer. */
        handshake.round.lost_thread |= handshake.published;
    }
    if (!handshake.published) {
        publish(handshake.message);
        handshake.published = true;
        handshake.published_at = now;
        if (holds)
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

/* At the first try the others yield, since on waking they would take the asker's core. A laggard of
 * low priority needs them to sleep. It may want something else than a core, so each try waits twice
 * as long as the last. */
bool handshake_make_way(void)
{
    uint64_t now = os_now(), age = now - handshake.published_at;
    if (!handshake.published || !threads_awaited())
        return true;
    if (age < handshake.lateness || !os_threads_try_lock())
        return age >= FIRST_LATENESS;
    bool has_tried = handshake.lateness > FIRST_LATENESS;
    handshake.lateness = MAX(2 * age, MAKING_WAY);
    threads_make_way_until(now + MAKING_WAY, has_tried);
    for (struct os_thread *owner = NULL; (owner = threads_next_of_program(owner));) {
        struct thread *thread = thread_of(owner);
        /* Those that allocate are waiting already, or soon will be. */
        if (thread != &this_thread && has_answered(thread) && thread_is_running(thread) &&
            atomic_load_explicit(&thread->needs_signal, memory_order_relaxed))
            thread_signal(thread, os_thread_id(owner));
    }
    os_threads_unlock();
    return true;
}

struct round handshake_last_round(void)
{
    return handshake.last;
}

bool handshake_anyone_runs(void)
{
    if (!os_threads_try_lock())
        return true;
    struct os_thread *owner = threads_next_of_program(NULL);
    while (owner && !thread_is_running(thread_of(owner)))
        owner = threads_next_of_program(owner);
    os_threads_unlock();
    return owner;
}
