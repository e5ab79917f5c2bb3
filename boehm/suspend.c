/* The calls with which a program suspends its own threads. A signal makes a thread wait in its
 * handler, where the runtime can still scan it. Collections do not use any of this. */
#include "lock.h"
#include "threads.h"

#include <sched.h>

/* The reasons for which a thread may be suspended. */
enum { BY_NAME = 1, WITH_ALL = 2 };

DEFINE_SETTING(int, suspend_signal, SIGPWR);
DEFINE_SETTING(int, thr_restart_signal, SIGXCPU);

/* Whoever suspends threads holds it, so that two cannot suspend each other. */
static pthread_mutex_t suspending = PTHREAD_MUTEX_INITIALIZER;

static void wait_until_resumed(struct thread *thread)
{
    /* Whoever suspends it anew sets its reason and then looks at the flag, so one sees the
     * other. */
    while (atomic_load(&thread->suspenders)) {
        atomic_store(&thread->is_waiting, true);
        threads_await(&thread->resumed);
        atomic_store(&thread->is_waiting, false);
    }
}

static void on_signal(int number)
{
    (void)number;
    if (threads_self() && !lock_is_ours() && !atomic_load(&threads_self()->is_waiting))
        wait_until_resumed(threads_self());
}

static void install_handler(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sigfillset(&action.sa_mask);
    if (sigaction(GC_get_suspend_signal(), &action, NULL))
        die("cannot suspend threads with the signal %d", GC_get_suspend_signal());
}

/* Returns whether the thread has yet to stop. The lock keeps it from ending meanwhile. */
static bool signal_if_running(const struct thread *thread)
{
    GC_alloc_lock();
    bool runs = thread->state == REGISTERED && atomic_load(&thread->suspenders) &&
                !atomic_load(&thread->is_waiting) &&
                pthread_kill(thread->id, GC_get_suspend_signal()) == 0;
    GC_alloc_unlock();
    return runs;
}

/* The thread may first have a collection to finish, which needs the allocation lock. */
static void suspend(struct thread *thread, unsigned reason)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    atomic_fetch_or(&thread->suspenders, reason);
    while (thread != threads_self() && signal_if_running(thread))
        sched_yield();
}

static void resume(struct thread *thread, unsigned reason)
{
    if (atomic_fetch_and(&thread->suspenders, ~reason) == reason)
        sem_post(&thread->resumed);
}

static struct thread *find(pthread_t id)
{
    GC_alloc_lock();
    struct thread *thread = threads_find(id);
    bool is_known = thread && thread->state != UNREGISTERED;
    GC_alloc_unlock();
    return is_known ? thread : NULL;
}

void GC_suspend_thread(pthread_t id)
{
    struct thread *thread = find(id);
    if (!thread)
        return;
    pthread_mutex_lock(&suspending);
    suspend(thread, BY_NAME);
    pthread_mutex_unlock(&suspending);
    if (thread == threads_self())
        wait_until_resumed(thread);
}

void GC_resume_thread(pthread_t id)
{
    struct thread *thread = find(id);
    if (thread)
        resume(thread, BY_NAME);
}

int GC_is_thread_suspended(pthread_t id)
{
    const struct thread *thread = find(id);
    return thread && atomic_load(&thread->suspenders) & BY_NAME;
}

/* With the allocation lock held. */
static struct thread *find_running(void)
{
    struct thread *thread = threads_next_other(NULL);
    while (thread && atomic_load(&thread->suspenders) & WITH_ALL)
        thread = threads_next_other(thread);
    return thread;
}

/* It returns with the allocation lock, so no thread can register. */
void GC_stop_world_external(void)
{
    pthread_mutex_lock(&suspending);
    GC_alloc_lock();
    for (struct thread *thread; (thread = find_running());) {
        GC_alloc_unlock();
        suspend(thread, WITH_ALL);
        GC_alloc_lock();
    }
}

void GC_start_world_external(void)
{
    for (struct thread *thread = NULL; (thread = threads_next_other(thread));)
        resume(thread, WITH_ALL);
    GC_alloc_unlock();
    pthread_mutex_unlock(&suspending);
}

int GC_pthread_sigmask(int how, const sigset_t *signals, sigset_t *old)
{
    if (!signals || how == SIG_UNBLOCK)
        return pthread_sigmask(how, signals, old);
    sigset_t others = *signals;
    sigdelset(&others, GC_get_suspend_signal());
    return pthread_sigmask(how, &others, old);
}
