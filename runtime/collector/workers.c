/* Worker threads: they sleep until recruited, and work until the cycle ends. */
#include "collector/workers.h"

#include "collector/cycle.h"
#include "collector/events.h"
#include "collector/schedule.h"
#include "grey/marker.h"
#include "heap/sweep.h"
#include "threads/cores.h"
#include "threads/thread.h"

/* Waking a thread takes about as long as this much marking. */
enum { WORK_WORTH_A_WAKE = 192 * 1024 };

#define SLICE (100 * MICROSECOND)
#define SPIN (50 * MICROSECOND)
#define PATIENCE (2 * MILLISECOND)
#define NAP (50 * MICROSECOND)

static struct {
    unsigned most;
    bool always;
    _Atomic uint32_t spawned; /* raised by the coordinator */
    _Atomic bool dismissed;
    _Alignas(CACHE_LINE) _Atomic uint32_t wanted; /* those with a lower number work */
    _Atomic bool paused;
    _Alignas(CACHE_LINE) _Atomic uint32_t inside; /* marking or sweeping */
} workers;

void workers_start(unsigned most, bool always)
{
    workers.most = most;
    workers.always = always;
}

unsigned workers_most(void)
{
    return workers.most;
}

unsigned workers_at_work(void)
{
    return atomic_load_explicit(&workers.wanted, memory_order_relaxed);
}

bool workers_recruit(unsigned helping)
{
    struct progress progress = schedule_progress();
    if (MAX(progress.work_done, progress.work_expected) < WORK_WORTH_A_WAKE)
        return false;
    unsigned wanted = workers.most - MIN(helping, workers.most);
    if (!workers.always)
        wanted = MIN(wanted, cores_spare());
    if (wanted == atomic_load_explicit(&workers.wanted, memory_order_relaxed))
        return false;
    if (atomic_exchange(&workers.wanted, wanted) < wanted)
        os_wake(&workers.wanted, UINT32_MAX);
    return wanted > atomic_load(&workers.spawned);
}

static bool mark_or_sweep(uint64_t deadline)
{
    if (cycle_phase() != PHASE_SWEEP && !marker_wants_work())
        return false;
    /* Either this sees `paused`, or workers_pause sees this. */
    atomic_fetch_add(&workers.inside, 1);
    bool worked = !atomic_load(&workers.paused) && (marker_run(SIZE_MAX, deadline) || sweep_some());
    atomic_fetch_sub(&workers.inside, 1);
    return worked;
}

bool workers_work_once(void)
{
    uint64_t start = os_now();
    cores_step_aside(start);
    bool worked = false;
    if (cycle_try_lock()) {
        worked = cycle_step(start + SLICE, false);
        cycle_unlock();
    }
    return mark_or_sweep(start + SLICE) || worked;
}

/* Under plain stores, only a thread of the program's can begin the next stop. */
static bool has_waited_in_vain(uint64_t idle_since)
{
    return idle_since && !cycle_wants_steps() && os_now() - idle_since > PATIENCE;
}

static void work_while_wanted(uint32_t number)
{
    uint64_t idle_since = 0;
    while (number < atomic_load_explicit(&workers.wanted, memory_order_relaxed)) {
        if (cycle_phase() == PHASE_IDLE || has_waited_in_vain(idle_since)) {
            atomic_store(&workers.wanted, 0);
        } else if (workers_work_once()) {
            idle_since = 0;
        } else if (!idle_since) {
            idle_since = os_now();
        } else if (os_now() - idle_since < SPIN) {
            for (int i = 0; i < 32; i++)
                os_relax();
        } else {
            os_sleep(MIN(MAX((os_now() - idle_since) / 4, NAP), MILLISECOND));
        }
    }
}

static void *run_worker(void *argument)
{
    uint32_t number = (uint32_t)(uintptr_t)argument;
    thread_become_background("mayfly worker");
    for (uint64_t counted = 0; !atomic_load(&workers.dismissed);) {
        work_while_wanted(number);
        events_background_work(&counted);
        uint32_t wanted = atomic_load(&workers.wanted);
        if (number >= wanted)
            os_wait(&workers.wanted, wanted, FOREVER);
    }
    os_leave_background();
    atomic_fetch_sub(&workers.spawned, 1);
    return NULL;
}

/* If a thread cannot be made, assists do its share. */
void workers_spawn(void)
{
    for (uint32_t number;
         (number = atomic_load(&workers.spawned)) < atomic_load(&workers.wanted);) {
        if (os_spawn_for_ever(run_worker, (void *)(uintptr_t)number))
            atomic_store(&workers.spawned, number + 1);
        else
            atomic_store(&workers.wanted, number);
    }
}

void workers_dismiss(void)
{
    atomic_store(&workers.dismissed, true);
    /* A worker may go to sleep just after a wake-up. */
    while (atomic_load(&workers.spawned)) {
        atomic_store(&workers.wanted, 0);
        os_wake(&workers.wanted, UINT32_MAX);
        os_sleep(NAP);
    }
    atomic_store(&workers.dismissed, false);
}

void workers_pause(void)
{
    atomic_store(&workers.paused, true);
    while (atomic_load(&workers.inside))
        os_yield();
}

void workers_resume(void)
{
    atomic_store(&workers.paused, false);
}

void workers_forget_after_fork(void)
{
    atomic_store(&workers.spawned, 0);
    atomic_store(&workers.wanted, 0);
    atomic_store(&workers.inside, 0);
    atomic_store(&workers.dismissed, false);
}
