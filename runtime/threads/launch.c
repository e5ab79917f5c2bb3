/* Stands in front of the calls that make threads. The kernel lists a thread only while it runs, and
 * its argument and its result must be roots before and after that. */
#include "threads/launch.h"

#include "os/modules.h"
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

static bool misses_threads; /* fixed at load time */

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

INTERPOSE_BY(pthread_create, create_thread)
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
INTERPOSE_BY(thrd_create, create_c11_thread)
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
    thread_become_foreground();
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

static void take_over(struct original *original, word_function *replacement)
{
    original_function(original);
    int error = os_redirect(&original->function, (void (*)(void))replacement);
    if (!error || misses_threads)
        return;
    misses_threads = true;
    os_say("cannot account for every thread, so nothing will be freed: %s cannot be redirected "
           "(%s). Name -lmayfly in the program's own link, or preload it",
           original->name, os_error_text(error));
}

static bool came_late(void)
{
    return os_threads_need_telling() && !interposers_are_called();
}

void threads_prepare(void)
{
    threads_notice_ends(on_thread_end);
    note_start();
    if (came_late()) {
        take_over(&original_pthread_create, create_thread);
        take_over(&original_thrd_create, create_c11_thread);
    }
}

bool threads_may_go_unseen(void)
{
    return misses_threads;
}

/* The signal's handler sees to it. */
void threads_watch_older(void)
{
    if (!came_late())
        return;
    for (unsigned tries = 0; !os_threads_try_lock(); tries++)
        os_back_off(tries);
    for (struct os_thread *owner = NULL; (owner = threads_next_of_program(owner));)
        if (thread_of(owner) != &this_thread && !atomic_load(&thread_of(owner)->watched))
            thread_signal(thread_of(owner), os_thread_id(owner));
    os_threads_unlock();
}
