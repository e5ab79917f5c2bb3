/* Scenarios in which the program has its own uses for signals. */
#include "scenario.h"

#include "support/nodes.h"

#include <aio.h>
#include <errno.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static atomic_int handled_by;
static sigjmp_buf escape;

static void *take_one_signal(void *unused)
{
    void *treasure = new_treasure(1);
    sigset_t all;
    sigfillset(&all);
    int number;
    CHECK(sigwait(&all, &number) == 0 && number == SIGUSR1);
    check_treasure(treasure, 1);
    return unused;
}

SCENARIO(all_signals_blocked_and_sigwait)
{
    sigset_t all;
    memset(&all, 0xff, sizeof all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    pthread_t waiter = start_thread(take_one_signal, NULL);
    void *treasure = new_treasure(2);
    start_collecting();
    rest(0.01);
    await_cycles(3);
    kill(getpid(), SIGUSR1);
    join_thread(waiter);
    check_treasure(treasure, 2);
    stop_collecting();
}

static void note_thread(int number)
{
    (void)number;
    handled_by = gettid();
}

SCENARIO(collector_takes_no_signal)
{
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_thread}, NULL) == 0);
    collect_hard();
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
    kill(getpid(), SIGUSR1);
    collect_hard();
    rest(0.02);
    CHECK(!handled_by);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    CHECK(handled_by == gettid());
}

static void *volatile handed;

static void hold_on_signal_stack(int number)
{
    (void)number;
    void *volatile treasure = mf_exchange(&handed, NULL);
    await_cycles(2);
    rest(0.01);
    check_treasure(treasure, 2);
    handled_by = gettid();
}

static NOINLINE void hand_treasure(void)
{
    mf_store(&handed, new_treasure(2));
}

static void *run_on_signal_stack(void *unused)
{
    stack_t stack = {.ss_sp = malloc(64 * KIB), .ss_size = 64 * KIB};
    CHECK(sigaltstack(&stack, NULL) == 0);
    void *volatile treasure = new_treasure(1);
    hand_treasure();
    clear_stack();
    raise(SIGUSR1);
    CHECK(handled_by == gettid());
    check_treasure(treasure, 1);
    return unused;
}

SCENARIO(signal_stack)
{
    struct sigaction action = {.sa_handler = hold_on_signal_stack, .sa_flags = SA_ONSTACK};
    CHECK(sigaction(SIGUSR1, &action, NULL) == 0);
    start_collecting();
    run_on_signal_stack(NULL);
    join_thread(start_thread(run_on_signal_stack, NULL));
    stop_collecting();
}

static void jump_out(int number)
{
    siglongjmp(escape, number);
}

static void *signal_soon(void *thread)
{
    rest(0.005);
    pthread_kill(*(pthread_t *)thread, SIGUSR1);
    return NULL;
}

SCENARIO(longjmp_out_of_a_blocking_call)
{
    static pthread_t self, sender;
    self = pthread_self();
    CHECK(sigaction(SIGUSR1, &(struct sigaction){.sa_handler = jump_out}, NULL) == 0);
    start_collecting();
    sigset_t none, one;
    sigemptyset(&none);
    sigemptyset(&one);
    sigaddset(&one, SIGUSR1);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
    sender = start_thread(signal_soon, &self);
    if (!sigsetjmp(escape, 1))
        for (;;)
            sigsuspend(&none);
    void *treasure = new_treasure(1);
    await_cycles(3);
    check_treasure(treasure, 1);
    join_thread(sender);
    stop_collecting();
}

/* glibc makes every thread change its ids, by the signal that handshakes share. */
static atomic_bool changing_user = true;

static void *spin_with_treasure(void *unused)
{
    void *treasure = new_treasure(2);
    while (changing_user)
        sched_yield();
    check_treasure(treasure, 2);
    return unused;
}

/* musl gives each of these a thread whose stack has room for only one signal's frame. */
struct pending_read {
    struct aiocb request;
    int ends[2];
    char byte;
};

static void begin_read(struct pending_read *pending)
{
    CHECK(pipe(pending->ends) == 0);
    pending->request = (struct aiocb){.aio_fildes = pending->ends[0],
                                      .aio_buf = &pending->byte,
                                      .aio_nbytes = 1,
                                      .aio_sigevent.sigev_notify = SIGEV_NONE};
    CHECK(aio_read(&pending->request) == 0);
}

static void end_read(struct pending_read *pending)
{
    CHECK(write(pending->ends[1], "x", 1) == 1);
    while (aio_error(&pending->request) == EINPROGRESS)
        rest(0.001);
    CHECK(aio_return(&pending->request) == 1 && pending->byte == 'x');
}

/* In musl, setuid holds every other thread wherever it is, even one that others are waiting for. */
static void change_user_during_cycles(void)
{
    void *treasure = new_treasure(1);
    struct pending_read reads[4];
    for (size_t i = 0; i < COUNT(reads); i++)
        begin_read(&reads[i]);
    pthread_t spinners[3];
    for (size_t i = 0; i < COUNT(spinners); i++)
        spinners[i] = start_thread(spin_with_treasure, NULL);
    start_collecting(); /* last, so that it is held first */
    unsigned seed = 1;
    for (double end = seconds() + 0.5; seconds() < end;) {
        CHECK(setuid(getuid()) == 0);
        for (double next = seconds() + rand_r(&seed) % 2000 * 1e-6; seconds() < next;)
            sched_yield();
    }
    await_cycles(0);
    changing_user = false;
    for (size_t i = 0; i < COUNT(spinners); i++)
        join_thread(spinners[i]);
    for (size_t i = 0; i < COUNT(reads); i++)
        end_read(&reads[i]);
    check_treasure(treasure, 1);
    stop_collecting();
}

SCENARIO(setuid_during_cycles)
{
    change_user_during_cycles();
}

SCENARIO(setuid_during_stops)
{
    CHECK(mf_init(&(struct mf_options){.plain_stores = true}) == 0);
    change_user_during_cycles();
}

static void *spawn_programs(void *unused)
{
    while (changing_user) {
        pid_t child;
        CHECK(posix_spawnp(&child, "true", NULL, NULL, (char *[]){(char[]){"true"}, NULL},
                           environ) == 0);
        expect_success(child);
    }
    return unused;
}

/* In musl, this waits for a lock that posix_spawn holds, and both block all signals. */
static void *set_abort_action(void *unused)
{
    while (changing_user)
        CHECK(signal(SIGABRT, SIG_DFL) != SIG_ERR);
    return unused;
}

SCENARIO(setuid_during_spawns)
{
    pthread_t setter = start_thread(set_abort_action, NULL);
    pthread_t spawner = start_thread(spawn_programs, NULL);
    for (double end = seconds() + 0.3; seconds() < end; rest(0.0002))
        CHECK(setuid(getuid()) == 0);
    changing_user = false;
    join_thread(setter);
    join_thread(spawner);
}
