/* The calls with which a program suspends its own threads. A signal makes a thread wait in its
 * handler, where the runtime can still scan it. Collections do not use any of this. */
#include "lock.h"
#include "threads.h"

/* The reasons for which a thread may be suspended. */
enum { BY_NAME = 1, WITH_ALL = 2 };

DEFINE_SETTING(int, suspend_signal, SIGPWR);
DEFINE_SETTING(int, thr_restart_signal, SIGXCPU);

static sem_t has_stopped;

static void on_signal(int number)
{
    (void)number;
    sem_post(&has_stopped);
    threads_await(&threads_self()->resumed);
}

static void install_handler(void)
{
    struct sigaction action = {.sa_handler = on_signal, .sa_flags = SA_RESTART};
    sem_init(&has_stopped, 0, 0);
    sigfillset(&action.sa_mask);
    if (sigaction(GC_get_suspend_signal(), &action, NULL))
        die("cannot suspend threads with the signal %d", GC_get_suspend_signal());
}

/* These three need the allocation lock, so no thread is suspended while it holds that. */
static void suspend(struct thread *thread, unsigned reason)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    if (!thread->suspenders && thread != threads_self() &&
        pthread_kill(thread->id, GC_get_suspend_signal()) == 0)
        threads_await(&has_stopped);
    thread->suspenders |= reason;
}

static void resume(struct thread *thread, unsigned reason)
{
    if (thread->suspenders == reason)
        sem_post(&thread->resumed);
    thread->suspenders &= ~reason;
}

static struct thread *find(pthread_t id)
{
    struct thread *thread = threads_first();
    while (thread && !pthread_equal(thread->id, id))
        thread = thread->next;
    return thread;
}

void GC_suspend_thread(pthread_t id)
{
    GC_alloc_lock();
    struct thread *thread = find(id);
    if (thread)
        suspend(thread, BY_NAME);
    GC_alloc_unlock();
    if (thread == threads_self())
        threads_await(&thread->resumed);
}

void GC_resume_thread(pthread_t id)
{
    GC_alloc_lock();
    struct thread *thread = find(id);
    if (thread)
        resume(thread, BY_NAME);
    GC_alloc_unlock();
}

int GC_is_thread_suspended(pthread_t id)
{
    GC_alloc_lock();
    const struct thread *thread = find(id);
    bool is_suspended = thread && thread->suspenders & BY_NAME;
    GC_alloc_unlock();
    return is_suspended;
}

static void for_others(void (*act)(struct thread *, unsigned reason))
{
    for (struct thread *thread = threads_first(); thread; thread = thread->next)
        if (thread != threads_self())
            act(thread, WITH_ALL);
}

void GC_stop_world_external(void)
{
    GC_alloc_lock();
    for_others(suspend);
}

void GC_start_world_external(void)
{
    for_others(resume);
    GC_alloc_unlock();
}

int GC_pthread_sigmask(int how, const sigset_t *signals, sigset_t *old)
{
    if (!signals || how == SIG_UNBLOCK)
        return pthread_sigmask(how, signals, old);
    sigset_t others = *signals;
    sigdelset(&others, GC_get_suspend_signal());
    return pthread_sigmask(how, &others, old);
}
