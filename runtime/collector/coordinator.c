/* While the program allocates, its own threads take most steps and the coordinator only looks in at
 * each tick. When the program goes quiet it finishes the cycle, collects once more, returns the
 * free memory, and then sleeps with no timeout. */
#include "collector/coordinator.h"

#include "collector/cycle.h"
#include "collector/events.h"
#include "collector/schedule.h"
#include "collector/upkeep.h"
#include "collector/workers.h"
#include "heap/allocator.h"
#include "heap/release.h"
#include "heap/shards.h"
#include "os/valgrind.h"
#include "threads/handshake.h"
#include "threads/interpose.h"

#define TICK (10 * MILLISECOND)
#define QUIET SECOND /* without allocation for this long, the program is idle */
#define LONGEST_FIRST_IDLE_WAIT (4 * SECOND)
#define SHORTEST_IDLE_PERIOD (6 * SECOND)
#define WORTH_AN_IDLE_CYCLE (8 * MIB)
/* Until this much is allocated, the heap has no page to touch ahead, and next to nothing to give
 * back. */
#define WORTH_A_THREAD (MIB / 2)
#define RETRY_PERIOD (100 * MILLISECOND)

enum presence { UNWANTED, ABSENT, PRESENT, DISMISSED };

enum {
    IDLE_WAIT_PER_CYCLE_TIME = 30,
    IDLE_PERIOD_PER_CYCLE_TIME = 300,
    IDLE_BURST = 4,
    MOST_IDLE_DOUBLINGS = 7,
};

static struct {
    _Alignas(CACHE_LINE) _Atomic uint32_t bell;
    _Atomic bool owes_step;
    _Atomic bool dozing; /* it will not look in at the next tick */
    _Atomic bool still;  /* none of the program's threads has run since an idle cycle began */
    _Atomic enum presence presence;
    _Atomic uint64_t retry_at;                     /* after the system has refused a thread */
    _Atomic bool garbage_matters, expects_garbage; /* because of finalizers */
    _Atomic int collecting; /* the threads that are seeing a full cycle through */
} shared;

/* The coordinator's own. */
struct watch {
    uint64_t total, active_at;
    bool allocated;   /* since the last idle cycle */
    uint64_t paid_at; /* when the idle cycles so far will have had a period each */
};

void coordinator_ring(void)
{
    if (!atomic_load_explicit(&shared.bell, memory_order_relaxed) &&
        !atomic_exchange(&shared.bell, 1))
        os_wake(&shared.bell, 1);
}

void coordinator_count_collecting(int change)
{
    atomic_fetch_add_explicit(&shared.collecting, change, memory_order_relaxed);
}

void coordinator_forget_after_fork(void)
{
    atomic_store(&shared.collecting, 0);
}

void coordinator_rouse(void)
{
    if (unlikely(atomic_load(&shared.dozing)))
        coordinator_ring();
}

bool coordinator_take_step(void)
{
    if (atomic_load(&shared.presence) != PRESENT)
        return false;
    atomic_store(&shared.owes_step, true);
    coordinator_ring();
    return true;
}

static bool has_much_to_drop(void)
{
    return allocator_used_bytes() > WORTH_AN_IDLE_CYCLE || atomic_load(&shared.garbage_matters);
}

void coordinator_notice_waking(void)
{
    if (atomic_load_explicit(&shared.still, memory_order_relaxed) &&
        atomic_exchange(&shared.still, false) && has_much_to_drop())
        coordinator_ring();
}

void coordinator_expect_garbage(void)
{
    coordinator_summon();
    if (atomic_load_explicit(&shared.expects_garbage, memory_order_relaxed))
        return;
    atomic_store(&shared.garbage_matters, true);
    atomic_store(&shared.expects_garbage, true);
    coordinator_rouse();
}

void coordinator_prepare_pages(void)
{
    if (upkeep_after_allocating())
        coordinator_ring();
}

/* Until the cycle ends, or the program allocates again and so takes over. */
static void drive_cycle(uint64_t total)
{
    for (unsigned misses = 0; cycle_wants_steps() && allocator_total() - total < MIB &&
                              !atomic_load_explicit(&shared.collecting, memory_order_relaxed) &&
                              atomic_load(&shared.presence) != DISMISSED;) {
        if (cycle_phase() == PHASE_MARK && workers_recruit(1))
            workers_spawn();
        misses = workers_work_once() ? 0 : misses + 1;
        if (misses)
            os_sleep(MIN(misses * 20 * MICROSECOND, TICK));
    }
}

static void take_owed_step(void)
{
    for (unsigned tries = 0; !cycle_try_lock(); tries++)
        os_back_off(tries);
    if (handshake_will_wait())
        cycle_step(FOREVER, true);
    cycle_unlock();
}

static uint64_t idle_period(struct history history)
{
    return MAX(history.full_duration * IDLE_PERIOD_PER_CYCLE_TIME, SHORTEST_IDLE_PERIOD);
}

/* Idle cycles take a small share of the time. While they free little, a program that allocates gets
 * ever fewer. A quiet one gets a few in quick succession, and then one in each period. */
static uint64_t next_idle_cycle(const struct watch *watch, bool quiet)
{
    bool ran = watch->allocated || (!atomic_load(&shared.still) && has_much_to_drop());
    /* Under plain stores, only the program's own calls can end a cycle. Without the interposers, a
     * handshake would cut short the very calls in which an idle program waits. */
    if (!ran || !interposers_are_called() || schedule_is_disabled() || cycle_has_plain_stores() ||
        (!quiet && allocator_used_bytes() <= 2 * WORTH_AN_IDLE_CYCLE))
        return FOREVER;
    struct history history = schedule_history();
    uint64_t wait = MAX(history.full_duration * IDLE_WAIT_PER_CYCLE_TIME, QUIET);
    if (!quiet)
        return history.full_ended_at +
               (wait << MIN(history.fruitless_idle_cycles, MOST_IDLE_DOUBLINGS));
    uint64_t soonest = history.full_ended_at + MIN(wait, LONGEST_FIRST_IDLE_WAIT);
    uint64_t credit = MIN((IDLE_BURST - 1) * idle_period(history), watch->paid_at);
    return history.fruitless_idle_cycles ? MAX(soonest, watch->paid_at - credit) : soonest;
}

/* A thread that is running now, or wakes from now on, may drop data that this cycle finds alive. */
static void begin_idle_cycle(struct watch *watch, uint64_t now)
{
    struct history history = schedule_history();
    watch->paid_at =
        MAX(history.fruitless_idle_cycles ? watch->paid_at : 0, now) + idle_period(history);
    watch->allocated = false;
    atomic_store(&shared.still, true);
    if (handshake_anyone_runs())
        atomic_store(&shared.still, false);
    schedule_full(TRIGGER_IDLE);
}

static void release_memory(const struct watch *watch, bool quiet)
{
    if (!quiet) {
        upkeep_release_surplus();
        return;
    }
    stocks_empty();
    while (allocator_total() == watch->total && release_some(0))
        continue;
    /* The cycle lock keeps a fork from losing the chunks that are in hand. */
    if (cycle_try_lock()) {
        chunks_release();
        cycle_unlock();
    }
}

/* Returns when to look again. */
static uint64_t look(struct watch *watch, uint64_t now)
{
    workers_spawn();
    if (atomic_exchange(&shared.owes_step, false))
        take_owed_step();
    uint64_t total = allocator_total();
    bool active = total != watch->total;
    if (atomic_exchange(&shared.expects_garbage, false) || active) {
        *watch = (struct watch){total, now, true, watch->paid_at};
        upkeep_prepare();
    }
    bool quiet = now - watch->active_at >= QUIET;
    if (now >= next_idle_cycle(watch, quiet) && !cycle_wants_steps())
        begin_idle_cycle(watch, now);
    if (!active || schedule_due() == TRIGGER_GREY)
        drive_cycle(total);
    release_memory(watch, quiet);

    if (active || cycle_wants_steps())
        return now + TICK;
    return quiet ? next_idle_cycle(watch, true) : watch->active_at + QUIET;
}

static void *run_coordinator(void *unused)
{
    (void)unused;
    thread_become_background("mayfly");
    struct watch watch = {.active_at = os_now()};
    for (uint64_t counted = 0;;) {
        atomic_store(&shared.bell, 0);
        if (atomic_load(&shared.presence) == DISMISSED)
            break;
        uint64_t next = look(&watch, os_now());
        events_background_work(&counted);
        uint64_t now = os_now();
        /* Either a thread that starts something sees this, or the check below sees its work. */
        atomic_store(&shared.dozing, next > now + TICK);
        if (allocator_total() != watch.total || cycle_wants_steps() ||
            atomic_load(&shared.expects_garbage))
            next = MIN(next, now + TICK);
        if (next > now)
            os_wait(&shared.bell, 0, next == FOREVER ? FOREVER : next - now);
        atomic_store(&shared.dozing, false);
    }
    workers_dismiss();
    os_leave_background();
    atomic_store(&shared.presence, ABSENT);
    return NULL;
}

static bool change_presence(enum presence from, enum presence to)
{
    return atomic_load_explicit(&shared.presence, memory_order_relaxed) == from &&
           atomic_compare_exchange_strong(&shared.presence, &from, to);
}

static bool is_absent(void)
{
    return atomic_load_explicit(&shared.presence, memory_order_relaxed) == ABSENT;
}

void coordinator_allow(void)
{
    atomic_store(&shared.presence, ABSENT);
}

void coordinator_summon(void)
{
    if (likely(!is_absent()) || os_now() < atomic_load(&shared.retry_at) ||
        !change_presence(ABSENT, PRESENT) || os_spawn_for_ever(run_coordinator, NULL))
        return;
    atomic_store(&shared.retry_at, os_now() + RETRY_PERIOD);
    atomic_store(&shared.presence, ABSENT);
}

void coordinator_summon_if_needed(void)
{
    if (unlikely(is_absent()) && (allocator_total() >= WORTH_A_THREAD || schedule_due()))
        coordinator_summon();
}

bool coordinator_dismiss(void)
{
    if (!change_presence(PRESENT, DISMISSED))
        return false;
    coordinator_ring();
    return true;
}

/* Valgrind takes what the C library allocated for a thread that is still running to be a leak. */
__attribute__((destructor)) static void leave_before_leak_check(void)
{
    if (valgrind_is_running() && coordinator_dismiss())
        os_sleep(TIME_TO_LEAVE);
}
