/* Stands in front of the calls that make threads. The kernel lists a thread only while it runs, and
 * its argument and its result must be roots before and after that. */
#include "threads/launch.h"

#include "os/output.h"
#include "threads/interpose.h"
#include "threads/peers.h"

#include <stdlib.h>

#define LONGEST_WATCH (200 * MILLISECOND)

/* It lies in the creator's stack, which so holds the argument until the new thread does. */
struct launch {
    void *(*run)(void *);
    void *argument;
    _Atomic uint32_t taken;
};

static void note_start(void)
{
    if (!os_threads_need_telling())
        return;
    thread_watch_for_end();
    os_thread_begins();
}

static void *run_launched(void *record)
{
    struct launch *launch = record;
    void *(*run)(void *) = launch->run;
    void *argument = launch->argument;
    note_start();
    atomic_store(&launch->taken, true);
    os_wake(&launch->taken, 1);
    void *result = run(argument);
    mf_keep_alive(argument);
    return result;
}

INTERPOSE(pthread_create)
{
    word_function *create = original_function(&original_pthread_create);
    if (!os_threads_need_telling())
        return create(a, b, c, d, e, f);
    struct launch launch = {(void *(*)(void *))c, (void *)d, false};
    os_thread_will_be_made();
    int error = (int)create(a, b, (long)run_launched, (long)&launch, 0, 0);
    while (!error && !atomic_load(&launch.taken))
        os_wait(&launch.taken, false, FOREVER);
    return error;
}

/* Its result is no pointer. */
INTERPOSE(thrd_create)
{
    long result = original_function(&original_thrd_create)(a, b, c, d, e, f);
    mf_keep_alive((void *)c);
    return result;
}

static bool program_has_threads(void)
{
    if (!os_threads_try_lock())
        return true;
    bool any = threads_next_of_program(NULL);
    os_threads_unlock();
    return any;
}

/* The C library would wait for the collector's threads to end too. */
static void *exit_after_last_thread(void *unused)
{
    thread_become_background("mayfly-exit");
    for (uint64_t wait = MILLISECOND; program_has_threads(); wait = MIN(2 * wait, LONGEST_WATCH))
        os_sleep(wait);
    /* The program's exit handlers may use the heap. */
    atomic_store(&this_thread.background, false);
    exit(EXIT_SUCCESS); /* NOLINT(concurrency-mt-unsafe) */
    return unused;
}

static void note_end(void)
{
    static _Atomic int watched; /* the process that has such a thread */
    if (os_threads_need_telling() && os_thread_ends() &&
        atomic_exchange(&watched, os_process_id()) != os_process_id())
        os_spawn(exit_after_last_thread, NULL, MIB);
}

static void on_thread_end(void *unused)
{
    (void)unused;
    thread_end();
    note_end();
}

void threads_prepare(void)
{
    threads_notice_ends(on_thread_end);
    note_start();
}
