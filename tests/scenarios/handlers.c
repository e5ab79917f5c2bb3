/* Scenarios in which the program's handlers meet Mayfly's calls. */
#include "scenario.h"

#include "support/nodes.h"

#include <mayfly/inspect.h>

#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/time.h>
#include <unistd.h>

static atomic_uint signals;
static _Atomic uintptr_t lowest_frame = UINTPTR_MAX, highest_frame;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static void count_signal(int number)
{
    (void)number;
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0); /* NOLINT(bugprone-signal-handler) */
    if (frame < lowest_frame)
        lowest_frame = frame;
    if (frame > highest_frame)
        highest_frame = frame;
    signals++;
}

/* Only the calling thread, and those that it goes on to make, take the alarms. */
static void start_alarms(long microseconds)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
    start_collecting();
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    struct timeval period = {0, microseconds};
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
}

SCENARIO(own_signals_still_interrupt)
{
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    start_alarms(10 * 1000);
    struct timespec left;
    CHECK(nanosleep(&(struct timespec){50, 0}, &left) < 0 && errno == EINTR && left.tv_sec > 0);
    CHECK(poll(NULL, 0, -1) < 0 && errno == EINTR);
    CHECK(pause() < 0 && errno == EINTR);

    int ends[2];
    CHECK(pipe(ends) == 0);
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    CHECK(siginterrupt(SIGALRM, 1) == 0);
    CHECK(read(ends[0], &left, 1) < 0 && errno == EINTR);
    CHECK(fgetc(fdopen(ends[0], "r")) == EOF && errno == EINTR);
    CHECK(sigaction(SIGALRM, NULL, &action) == 0 && action.sa_handler == count_signal);
    CHECK(!(action.sa_flags & (SA_SIGINFO | SA_RESTART)));
    CHECK(signal(SIGALRM, count_signal) == count_signal);
    CHECK(pause() < 0 && errno == EINTR);
    CHECK(signal(SIGALRM, SIG_IGN) == count_signal);
    stop_collecting();
}

static void *take_mutex(void *unused)
{
    pthread_mutex_lock(&mutex);
    pthread_mutex_unlock(&mutex);
    return unused;
}

SCENARIO(restarted_waits_do_not_pile_up_frames)
{
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    pthread_mutex_lock(&mutex);
    pthread_t waiter = start_thread(take_mutex, NULL);
    for (unsigned i = 0; i < 50; i++) {
        mf_collect();
        pthread_kill(waiter, SIGUSR1);
        while (signals == i)
            sched_yield();
    }
    pthread_mutex_unlock(&mutex);
    join_thread(waiter);
    CHECK_THAT(highest_frame - lowest_frame < 48 * KIB, "%zu bytes", highest_frame - lowest_frame);
}

static sigjmp_buf escape;
static volatile sig_atomic_t armed;

static void jump_if_armed(int number)
{
    signals++;
    if (armed) {
        armed = false;
        siglongjmp(escape, number);
    }
}

SCENARIO(longjmp_out_of_allocation)
{
    void *volatile treasure = new_treasure(1);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_if_armed}, NULL) == 0);
    start_alarms(300);
    sigsetjmp(escape, 1);
    armed = true;
    while (signals < 600) {
        churn(64 * KIB);
        CHECK(mf_alloc_data(MIB));
        if (signals % 8 == 0)
            mf_collect();
    }
    armed = false;
    stop_collecting();
    collect_hard();
    check_treasure(treasure, 1);
    CHECK_THAT(read_stats().used_bytes < 16 * MIB, "%zu bytes leaked", read_stats().used_bytes);
}

SCENARIO(longjmp_out_of_calls_that_lock)
{
    static void *range[4], *link;
    struct mf_weak_map *volatile map = mf_weak_map_new();
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_if_armed}, NULL) == 0);
    start_alarms(300);
    sigsetjmp(escape, 1);
    armed = true;
    while (signals < 600) {
        CHECK(mf_weak_map_put(map, range, map) == 0);
        mf_add_roots(range, sizeof range);
        mf_link_add(&link, map, MF_LONG_LINK);
    }
    armed = false;
    mf_collect();
    CHECK(mf_weak_map_get(map, range) == map);
}

static void take_value(int number, siginfo_t *info, void *context)
{
    (void)number, (void)context;
    CHECK(info->si_code == SI_QUEUE && info->si_value.sival_int == (int)signals);
    signals++;
}

enum { QUEUED_SIGNALS = 100 };

static void *collect_until_signalled(void *unused)
{
    while (signals < QUEUED_SIGNALS)
        mf_collect();
    return unused;
}

/* The handler serves one signal, and would be re-entered by a second. */
SCENARIO(signals_that_wait_arrive_once)
{
    struct sigaction action = {.sa_sigaction = take_value};
    action.sa_flags = (int)(SA_SIGINFO | SA_RESETHAND | SA_NODEFER);
    pthread_t thread = start_thread(collect_until_signalled, NULL);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGRTMIN);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
    for (unsigned i = 0; i < QUEUED_SIGNALS; i++) {
        CHECK(sigaction(SIGRTMIN, &action, NULL) == 0);
        CHECK(sigqueue(getpid(), SIGRTMIN, (union sigval){.sival_int = (int)i}) == 0);
        while (signals == i)
            rest(0.0002);
    }
    join_thread(thread);
}

static atomic_bool filling = true;

static void *fill_weak_map(void *map)
{
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    for (uintptr_t i = 0; filling; i++)
        CHECK(mf_weak_map_put(map, (void *)(i % 64 + 1), NULL) == 0);
    return NULL;
}

/* A snapshot holds the map's lock, and must stop a thread that put a signal off to wait for it. */
SCENARIO(snapshots_stop_a_thread_that_owes_signals)
{
    struct sigaction action = {.sa_handler = count_signal, .sa_flags = SA_RESTART};
    CHECK(sigaction(SIGALRM, &action, NULL) == 0);
    sigaddset(&action.sa_mask, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &action.sa_mask, NULL);
    pthread_t thread = start_thread(fill_weak_map, mf_weak_map_new());
    CHECK(setitimer(ITIMER_REAL, &(struct itimerval){{0, 100}, {0, 100}}, NULL) == 0);
    for (int i = 0; i < 100; i++) {
        for (unsigned before = signals; signals == before;)
            sched_yield();
        CHECK(mf_snapshot("/dev/null") == 0);
    }
    filling = false;
    join_thread(thread);
}
