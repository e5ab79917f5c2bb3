/* Starts the parts of the collector, lowest layer first, and takes all their locks around a
 * fork. */
#include "collector/collector.h"

#include "collector/answer.h"
#include "collector/assist.h"
#include "collector/coordinator.h"
#include "collector/cycle.h"
#include "collector/events.h"
#include "collector/features.h"
#include "collector/roots.h"
#include "collector/schedule.h"
#include "collector/workers.h"
#include "finalizers/queue.h"
#include "grey/remembered.h"
#include "heap/default_limit.h"
#include "heap/faults.h"
#include "heap/shards.h"
#include "heap/start.h"
#include "heap/sweep.h"
#include "heap/trim.h"
#include "os/limits.h"
#include "os/modules.h"
#include "threads/dormant.h"
#include "threads/interpose.h"
#include "threads/interrupted.h"
#include "threads/launch.h"

#include <pthread.h>

#define VERIFY_PERIOD MIB
#define TORTURE_PERIOD 1

static const struct thread_actions actions = {
    .answer = answer,
    .hand_over = answer_hand_over,
    .woke = coordinator_notice_waking,
    .ending = assist_pay, /* or threads that each allocate little would never start a cycle */
};

/* Keeps a fork and the start apart. */
static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static size_t started_limit;

/* Holds neither while it waits for the other, since other threads take them in both orders. */
static void lock_cycle_and_modules(void)
{
    for (assist_lock_cycle_for_fork(); !os_modules_try_lock(); assist_lock_cycle_for_fork()) {
        cycle_unlock();
        os_sleep(100 * MICROSECOND);
    }
}

/* The child gets a heap whose tables nobody is changing, and carries on any marking. */
static void before_fork(void)
{
    pthread_mutex_lock(&start_lock);
    if (!started_limit)
        return;
    thread_enter();
    lock_cycle_and_modules();
    cycle_pause_markers();
    features_lock();
    roots_lock();
    trim_lock();
    shards_lock_all();
}

static void after_fork(void)
{
    bool started = started_limit;
    pthread_mutex_unlock(&start_lock);
    if (!started)
        return;
    shards_unlock_all();
    trim_unlock();
    roots_unlock();
    features_unlock();
    cycle_resume_markers();
    cycle_unlock();
    thread_leave();
}

static void after_fork_in_parent(void)
{
    if (started_limit)
        os_modules_unlock();
    after_fork();
}

/* What the other threads had shaded went with them, and so did any signal on its way. */
static void after_fork_in_child(void)
{
    if (started_limit) {
        atomic_store(&this_thread.state, THREAD_RUNNING);
        grey_forget_holders();
        cycle_distrust_grey_set();
        workers_forget_after_fork();
        faults_forget_after_fork();
        coordinator_forget_after_fork();
        dormant_forget_list();
        features_forget_after_fork();
        if (!schedule_is_manual())
            coordinator_allow();
    }
    os_modules_reset_lock();
    after_fork();
}

static void prepare_once(void)
{
    os_stay_loaded();
    os_threads_start();
    interposers_probe();
    threads_prepare();
    if (interposers_are_called())
        interpose_stdio();
    /* The first handlers to be registered are the innermost. The program's own may then allocate,
     * or wait for a thread that does. */
    pthread_atfork(before_fork, after_fork_in_parent, after_fork_in_child);
}

/* At load time, because dlsym waits for a dlopen, whose constructors may wait for the start. */
__attribute__((constructor(101))) static void prepare(void)
{
    static struct os_once once;
    os_once(&once, prepare_once);
}

static struct pacer_settings pacer_settings_for(const struct mf_options *options)
{
    return (struct pacer_settings){
        .capacity = pages_capacity(),
        .growth = options->growth,
        .plain_stores = options->plain_stores,
        .grey_threshold = options->grey_threshold,
        .keep_barrier =
            options->grey_threshold || options->verify || options->torture || options->manual,
        .may_remember_slots = collector_may_remember_slots(options),
        .period = options->torture  ? TORTURE_PERIOD
                  : options->verify ? VERIFY_PERIOD
                                    : 0,
    };
}

static size_t start_parts(const struct mf_options *options)
{
    struct os_limits machine = os_read_limits("");
    size_t limit = options->heap_limit ? options->heap_limit : default_limit_start(machine.memory);
    limit = heap_start(limit, machine.address_space,
                       options->pointer_mask ? options->pointer_mask : UINTPTR_MAX);
    if (!limit || !sweep_start() || !remembered_start() || !events_start(options->log) ||
        !chunks_start(limit / GREY_SHARE_OF_LIMIT))
        return 0;
    if (options->verify)
        layout_never_share();
    grey_set_start();

    if (options->manual)
        finalizer_queue_keep_for_program();
    schedule_start(pacer_settings_for(options), machine.cores, options->manual);
    workers_start(options->manual    ? 0
                  : options->workers ? options->workers
                                     : machine.cores,
                  options->workers);
    /* The coordinator may take a step only once the cycle is set up. */
    cycle_try_lock();
    if (!options->manual)
        coordinator_allow();
    threads_start(&actions);
    threads_take_signals();
    if (interposers_are_called())
        threads_park_restarted_waits();
    bool started = cycle_start(options, machine.cores);
    threads_watch_older();
    if (threads_may_go_unseen())
        schedule_disable();
    cycle_unlock();
    /* Stores alone may then make a cycle due, and a barrier cannot make a thread. */
    if (started && options->grey_threshold)
        coordinator_summon();
    return started ? limit : 0;
}

size_t collector_start(const struct mf_options *options)
{
    prepare();
    pthread_mutex_lock(&start_lock);
    /* The child of a fork repeats a pthread_once that had not returned. */
    if (!started_limit)
        started_limit = start_parts(options);
    pthread_mutex_unlock(&start_lock);
    return started_limit;
}
