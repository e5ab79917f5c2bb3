/* Stops the world by having every thread park, and holding it. */
#include "threads/stop.h"

#include "os/modules.h"
#include "threads/peers.h"

/* A thread that cannot stop yet may be waiting for a lock that a stopped one holds, such as
 * malloc's. If none stops for this long, all start over. */
#define FIRST_PATIENCE (2 * MILLISECOND)
/* A thread that was busy stops by itself within about this time, and more signals would slow it. */
#define SIGNAL_PERIOD (20 * MICROSECOND)

/* It belongs to the asker. */
static struct {
    bool begun; /* and not yet ended by threads_resume */
    void (*help)(void);
    unsigned failures; /* in a row */
    unsigned running;
    uint64_t interrupted; /* the request that the stop has taken the place of */
} stop;

bool thread_is_stopped(struct os_thread *owner)
{
    struct thread *thread = thread_of(owner);
    return thread == &this_thread ? !atomic_load(&thread->background)
                                  : atomic_load(&thread->state) == THREAD_HELD;
}

struct os_thread *threads_next_stopped(struct os_thread *owner)
{
    do
        owner = threads_next_of_program(owner);
    while (owner && !thread_is_stopped(owner));
    return owner;
}

unsigned threads_were_running(void)
{
    return stop.running;
}

static uint32_t interrupted_message(void)
{
    return (uint32_t)stop.interrupted;
}

struct pass {
    unsigned caught, missing;
};

static struct pass hold_all(bool signal)
{
    struct pass pass = {0};
    for (struct os_thread *owner = NULL; (owner = threads_next_of_program(owner));) {
        struct thread *thread = thread_of(owner);
        if (thread == &this_thread || atomic_load(&thread->state) == THREAD_HELD)
            continue;
        if (thread_try_hold(thread)) {
            pass.caught++;
            continue;
        }
        pass.missing++;
        if (signal)
            thread_signal(thread, os_thread_id(owner));
    }
    return pass;
}

/* A thread may start another just before it is caught, so the last pass must catch none. */
static bool hold_all_within(uint64_t patience)
{
    for (uint64_t now = os_now(), caught_at = now, signal_at = now;; now = os_now()) {
        struct pass pass = hold_all(now >= signal_at);
        signal_at = now >= signal_at ? os_now() + SIGNAL_PERIOD : signal_at;
        if (pass.caught)
            caught_at = os_now();
        else if (!pass.missing || now - caught_at > patience)
            return !pass.missing;
        else
            os_yield();
    }
}

static unsigned count_running(void)
{
    unsigned running = 0;
    for (struct os_thread *owner = NULL; (owner = threads_next_of_program(owner));)
        running += thread_is_running(thread_of(owner));
    return running;
}

static bool lock_and_hold_all(void)
{
    if (!os_threads_try_lock())
        return false;
    stop.running = count_running();
    stop.interrupted = request_stop(stop.help);
    stop.begun = true;
    bool held = hold_all_within(FIRST_PATIENCE << MIN(stop.failures, 16));
    threads_acquire_ends();
    stop.failures = held ? 0 : stop.failures + 1;
    return held;
}

bool threads_try_stop(void (*help)(void))
{
    if (!os_modules_try_lock())
        return false;
    stop.help = help;
    if (os_stop_clear_of_loader(lock_and_hold_all))
        return true;
    if (stop.begun)
        threads_resume(interrupted_message());
    else
        os_modules_unlock();
    return false;
}

void threads_resume(uint32_t message)
{
    stop.begun = false;
    atomic_store(&request.word, stop.interrupted >> 32 << 32 | message);
    for (struct os_thread *owner = NULL; (owner = threads_next_of_program(owner));)
        if (atomic_load(&thread_of(owner)->state) == THREAD_HELD)
            thread_let_go(thread_of(owner));
    os_threads_unlock();
    os_modules_unlock();
    request_wake_stopped();
}

void threads_stop(void (*run)(void *), void *context)
{
    if (stop.begun) {
        run(context);
        return;
    }
    while (!threads_try_stop(NULL))
        os_sleep(100 * MICROSECOND);
    run(context);
    threads_resume(interrupted_message());
}
