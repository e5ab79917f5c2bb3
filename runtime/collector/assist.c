/* Assists. A thread that allocates during a cycle owes marking in proportion, so that the cycle
 * ends within its runway. It pays in slices, which lengthen only if the heap overruns that. */
#include "collector/assist.h"

#include "collector/coordinator.h"
#include "collector/cycle.h"
#include "collector/events.h"
#include "collector/schedule.h"
#include "collector/workers.h"
#include "grey/marker.h"
#include "heap/sweep.h"
#include "threads/cores.h"
#include "threads/handshake.h"

#define SLICE (40 * MICROSECOND)  /* for each 64 KiB, or less, that a thread claims */
#define LONGEST_SLICE (5 * SLICE) /* a large object leaves the rest as debt */
/* Large objects alone would then leave it all to the end of the cycle, and wait there for long. */
#define LONGEST_CATCH_UP (3 * MILLISECOND)
#define TOO_SHORT_TO_COUNT MICROSECOND
#define TURN MILLISECOND /* shorter than the kernel's time slice */
#define YIELDING (200 * MICROSECOND)
#define WAKING_PERIOD (100 * MICROSECOND) /* of threads that wait, on each core */

enum { BYTES_PER_SLICE = 64 * 1024, LEAST_WORK = 64 * 1024, STRETCH = 5, MOST_DOUBLINGS = 10 };

static bool take_steps(uint64_t deadline)
{
    /* Looking costs less than taking the cycle lock. */
    if ((cycle_phase() == PHASE_MARK && !grey_is_drained(parity_of(marking_word()))) ||
        !cycle_try_lock())
        return false;
    bool stepped = false;
    while (!(handshake_will_wait() && coordinator_take_step()) && cycle_step(deadline, false)) {
        stepped = true;
        if (cycle_phase() == PHASE_IDLE || os_now() >= deadline)
            break;
    }
    cycle_unlock();
    return stepped;
}

static void recruit(unsigned helping)
{
    if (workers_recruit(helping))
        coordinator_ring();
}

/* Does what it can until `deadline`, marking no more than `quota`. Returns false if it ran out of
 * things to do before that. */
static bool help(uint64_t deadline, size_t quota, unsigned helping)
{
    /* A thread that had work of its own leaves the rest to those whose caches hold it. */
    bool had_own_marking = false;
    bool had_own_sweeping = false;
    for (;;) {
        thread_answer(AT_ALLOCATION);
        bool worked = take_steps(deadline);
        enum phase phase = cycle_phase();
        if (phase == PHASE_IDLE || !cycle_wants_steps())
            return true;
        if (phase == PHASE_SWEEP) {
            bool own = sweep_own();
            had_own_sweeping |= own;
            worked |= own || (!had_own_sweeping && sweep_some());
        } else if (phase >= PHASE_ROOTS) {
            if (phase <= PHASE_MARK)
                recruit(helping);
            if (!quota)
                return true;
            size_t work = marker_run_own(quota, deadline);
            had_own_marking |= work != 0;
            if (!had_own_marking)
                work = marker_run(quota, deadline);
            if (work)
                schedule_count_assist(work);
            quota -= MIN(work, quota);
            worked |= work != 0;
        }
        if (!worked || os_now() >= deadline)
            return worked || had_own_marking || had_own_sweeping;
    }
}

/* When the thread last got its core back from the others. */
static __thread uint64_t turn_began;

/* It is parked meanwhile, so a handshake need not wait for its next turn. */
static void give_way(void)
{
    thread_sleep_parked(0);
    turn_began = os_now();
    os_current_core();
}

/* With more threads than cores, one that the kernel pre-empts holds up the next handshake until all
 * the others have had a turn. So each gives way before that. */
static NOINLINE void end_turn(void)
{
    ROOTS_BEGIN_HERE();
    give_way();
    thread_answer(AT_ALLOCATION);
}

/* Returns whether this thread should give up its core too. */
static bool ask_for_way(void)
{
    if (!cycle_try_lock())
        return true;
    bool is_wanted = handshake_make_way();
    cycle_unlock();
    return is_wanted;
}

/* Hundreds of threads that woke often would leave no core to the one that they wait for. So they
 * take turns. Returns the time until this one's, if that is at most `longest`. */
static uint64_t time_to_next_turn(uint64_t now, uint64_t longest)
{
    static _Atomic uint64_t last_turn;
    uint64_t last = atomic_load_explicit(&last_turn, memory_order_relaxed), turn;
    do {
        turn = MAX(last, now) + WAKING_PERIOD / os_shards();
        if (turn - now > longest)
            return longest;
    } while (!atomic_compare_exchange_weak(&last_turn, &last, turn));
    return turn - now;
}

/* Whoever holds things up may need this thread's core. */
static void wait_for_others(uint64_t since, uint64_t deadline)
{
    uint64_t now = os_now();
    if (now >= deadline)
        return;
    if (cores_are_crowded())
        ask_for_way();
    uint64_t nap = 0;
    if (now - since >= YIELDING) {
        uint64_t turn = time_to_next_turn(now, deadline - now);
        nap = MIN(MAX(MIN((now - since) / 4, MILLISECOND), turn), deadline - now);
    }
    thread_sleep_parked(nap);
}

static size_t quota_for(struct progress progress)
{
    /* Most young cycles fit one slice, and are cheapest while their objects are in cache. */
    if ((!progress.full || progress.work_expected < LEAST_WORK) && !workers_at_work())
        return SIZE_MAX;
    return progress.debt ? MAX(progress.debt, LEAST_WORK) : 0;
}

/* A thread that sleeps may miss the gap between two cycles, so the phase does not tell. */
static bool is_past_goal(void)
{
    return cycle_phase() != PHASE_IDLE && cycle_wants_steps() && schedule_progress().overrun;
}

/* The heap is well past its goal. Returns whether the thread had to wait, for lack of work. */
static bool help_until(uint64_t start, uint64_t deadline)
{
    bool waited = false;
    do {
        if (!help(MIN(os_now() + LONGEST_SLICE, deadline), SIZE_MAX, 0)) {
            wait_for_others(start, deadline);
            waited = true;
        }
    } while (is_past_goal() && os_now() < deadline);
    return waited;
}

/* Nothing slows allocation until the cycle has begun. So if another thread holds the cycle lock,
 * perhaps without a core, this one waits a little for it. */
static void begin_cycle(uint64_t start, uint64_t slice)
{
    for (uint64_t now = start; cycle_phase() == PHASE_IDLE && schedule_due() &&
                               now < start + slice * STRETCH && !take_steps(start + slice);
         now = os_now())
        wait_for_others(start, start + slice * STRETCH);
}

/* What a thread with a large object may spend, in place of a shorter time. */
static uint64_t time_to_catch_up(struct progress progress, size_t bytes)
{
    bool is_far_behind = progress.overrun || progress.debt > progress.work_expected / 8;
    return is_far_behind ? MIN(2 * SLICE * (bytes / BYTES_PER_SLICE), LONGEST_CATCH_UP) : 0;
}

static NOINLINE void assist(size_t bytes)
{
    ROOTS_BEGIN_HERE();
    uint64_t start = events_begin();
    uint64_t slice = MIN(SLICE * MAX(bytes / BYTES_PER_SLICE, 1), LONGEST_SLICE);
    begin_cycle(start, slice);

    struct progress progress = schedule_progress();
    uint64_t catch_up = slice == LONGEST_SLICE ? time_to_catch_up(progress, bytes) : 0;
    /* Each doubling below must leave time for a few allocations. */
    size_t slack = MAX(progress.slack + 1, MIN(32 * bytes, 3 * progress.slack));
    bool waited = false;
    if (progress.overrun + bytes > slack + 2 * BYTES_PER_SLICE) {
        /* The wait doubles with each quarter of the slack, so no number of threads outruns it. */
        size_t doublings =
            /* NOLINTNEXTLINE(clang-analyzer-core.DivideZero): it takes the + 1 to wrap around */
            MIN(4 * subtract(progress.overrun, slack) / slack, MOST_DOUBLINGS);
        waited = help_until(start, start + MAX(slice * STRETCH << doublings, catch_up));
    } else {
        slice = MAX(slice + slice * 3 * progress.overrun / slack, catch_up);
        if (!help(start + slice, progress.overrun ? SIZE_MAX : quota_for(progress), 0) &&
            (cores_are_crowded() ? ask_for_way() : progress.overrun))
            give_way();
    }

    uint64_t end = os_now();
    if (end - start > TOO_SHORT_TO_COUNT)
        events_delay(waited ? DELAY_WAIT : DELAY_ASSIST, start, end);
}

void assist_pay(void)
{
    size_t bytes = allocator_bill(&this_thread.allocator);
    atomic_store_explicit(&this_thread.needs_signal, false, memory_order_relaxed);
    atomic_store_explicit(&this_thread.blocked, false, memory_order_relaxed);
    uint64_t now = os_now();
    if (cores_are_crowded() && now - turn_began > TURN)
        end_turn();
    cores_note_use(now);
    coordinator_summon_if_needed();
    coordinator_rouse();
    coordinator_prepare_pages();
    if (cycle_wants_steps() && !schedule_is_manual())
        assist(bytes);
}

/* `*idle_since` starts at 0. */
static void help_or_wait(uint64_t *idle_since)
{
    uint64_t start = os_now();
    cores_note_use(start);
    if (help(start + 4 * SLICE, SIZE_MAX, 1)) {
        *idle_since = 0;
        return;
    }
    if (!*idle_since)
        *idle_since = start;
    wait_for_others(*idle_since, FOREVER);
}

NOINLINE void assist_full_cycle(bool out_of_memory)
{
    ROOTS_BEGIN_HERE();
    uint64_t start = events_begin();
    allocator_bill(&this_thread.allocator);
    coordinator_summon_if_needed();
    coordinator_count_collecting(1);
    uint64_t ticket = schedule_full(out_of_memory ? TRIGGER_HEAP : TRIGGER_REQUEST);
    for (uint64_t idle_since = 0; !schedule_has_served(ticket) && !schedule_is_disabled();)
        help_or_wait(&idle_since);
    coordinator_count_collecting(-1);
    coordinator_rouse();
    if (out_of_memory)
        events_delay(DELAY_WAIT, start, os_now());
    else
        events_work(start, os_now());
}

NOINLINE void assist_end_marking(uint64_t duration)
{
    if (schedule_is_manual())
        return;
    ROOTS_BEGIN_HERE();
    uint64_t start = events_begin();
    for (uint64_t now = start; !(marking_word() & MARKING_DONE) && now < start + duration;
         now = os_now())
        if (!help(now + SLICE / 4, SIZE_MAX, 1))
            wait_for_others(start, start + duration);
    events_delay(DELAY_ASSIST, start, os_now());
}

static NOINLINE void lock_cycle_when(bool (*is_time)(void))
{
    ROOTS_BEGIN_HERE();
    for (uint64_t idle_since = 0, start = os_now();;) {
        if (cycle_try_lock()) {
            if (!is_time || is_time())
                break;
            cycle_unlock();
            help_or_wait(&idle_since);
        } else {
            thread_answer(AT_ALLOCATION);
            wait_for_others(start, FOREVER);
        }
    }
}

/* Under plain stores, a cycle that is disabled rests before its next stop. */
static bool is_between_cycles(void)
{
    return cycle_phase() == PHASE_IDLE || !cycle_wants_steps();
}

void assist_lock_cycle(bool between_cycles)
{
    lock_cycle_when(between_cycles ? is_between_cycles : NULL);
}

void assist_lock_cycle_for_fork(void)
{
    lock_cycle_when(cycle_can_fork);
}
