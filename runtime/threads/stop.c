/* Stops the world by having every thread park, and holding it. */
#include "threads/stop.h"

/* A busy thread may be waiting for a lock that a stopped one holds. Then all start over. */
#define FIRST_PATIENCE (20 * MILLISECOND)

struct os_thread *threads_next_stopped(struct os_thread *owner)
{
    do
        owner = os_threads_next(owner);
    while (owner && (!os_thread_id(owner) || atomic_load(&thread_of(owner)->background)));
    return owner;
}

static bool hold_all(void)
{
    bool all = true;
    for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));) {
        struct thread *thread = thread_of(owner);
        if (thread == &this_thread || atomic_load(&thread->state) == THREAD_HELD ||
            thread_try_hold(thread))
            continue;
        thread_signal(thread, os_thread_id(owner));
        all = false;
    }
    return all;
}

static bool try_stop(void (*run)(void *), void *context, uint64_t patience)
{
    while (!os_threads_try_lock())
        os_yield();
    uint64_t interrupted = atomic_exchange(&request.word, (uint64_t)STOP_TICKET << 32);
    uint64_t start = os_now();
    bool stopped;
    while (!(stopped = hold_all()) && os_now() - start < patience)
        os_yield();
    if (stopped)
        run(context);

    atomic_store(&request.word, interrupted);
    for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));)
        if (atomic_load(&thread_of(owner)->state) == THREAD_HELD)
            thread_let_go(thread_of(owner));
    os_wake((_Atomic uint32_t *)&request.word + 1, UINT32_MAX);
    os_threads_unlock();
    return stopped;
}

void threads_stop(void (*run)(void *), void *context)
{
    for (uint64_t patience = FIRST_PATIENCE; !try_stop(run, context, patience); patience *= 2)
        os_sleep(MILLISECOND);
}
