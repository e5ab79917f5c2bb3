/* Scenarios with threads of every origin, which end in every way. */
#include "scenario.h"

#include "support/nodes.h"

#include <aio.h>
#include <limits.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <threads.h>
#include <unistd.h>

static atomic_uint finished;

static void await_finished(unsigned count)
{
    while (finished < count)
        rest(0.001);
}

static void *hold(void *treasure)
{
    void *own = new_treasure(2);
    await_cycles(2);
    check_treasure(treasure, 1);
    check_treasure(own, 2);
    finished++;
    return NULL;
}

static int hold_in_c11(void *treasure)
{
    hold(treasure);
    return 0;
}

SCENARIO(c11_and_detached_threads)
{
    start_collecting();
    for (int i = 0; i < 3; i++) {
        thrd_t thread;
        CHECK(thrd_create(&thread, hold_in_c11, new_treasure(1)) == thrd_success);
        CHECK(thrd_detach(thread) == thrd_success);
        CHECK(pthread_detach(start_thread(hold, new_treasure(1))) == 0);
    }
    clear_stack();
    await_finished(6);
    stop_collecting();
}

static void hold_in_notification(union sigval unused)
{
    (void)unused;
    hold(new_treasure(1));
}

/* glibc's helper threads block what signals they can. */
SCENARIO(timer_and_aio_threads)
{
    struct sigevent event = {.sigev_notify = SIGEV_THREAD};
    event.sigev_notify_function = hold_in_notification;
    int ends[2];
    char byte;
    CHECK(pipe(ends) == 0);
    struct aiocb request = {.aio_fildes = ends[0], .aio_buf = &byte, .aio_nbytes = 1};
    request.aio_sigevent = event;
    CHECK(aio_read(&request) == 0);
    start_collecting();
    timer_t timer;
    CHECK(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0);
    CHECK(timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 1}, NULL) == 0);
    await_finished(1);
    CHECK(write(ends[1], "x", 1) == 1);
    await_finished(2);
    CHECK(aio_return(&request) == 1);
    stop_collecting();
}

static void check_on_the_way_out(void *treasure)
{
    await_cycles(1);
    check_treasure(treasure, 3);
    check_treasure(new_treasure(4), 4);
    finished++;
}

static void *wait_for_cancellation(void *way)
{
    static int ends[2];
    sem_t never;
    sem_init(&never, 0, 0);
    pthread_cleanup_push(check_on_the_way_out, new_treasure(3));
    if ((uintptr_t)way == 0)
        CHECK(pipe(ends) == 0 && read(ends[0], &never, 1) < 0);
    for (;;) {
        if ((uintptr_t)way == 1)
            sem_wait(&never);
        else if ((uintptr_t)way == 2)
            pause();
        else
            churn(MIB), mf_collect(), pthread_testcancel();
    }
    pthread_cleanup_pop(0);
    return NULL;
}

SCENARIO(cancelled_threads)
{
    start_collecting();
    for (uintptr_t i = 0; i < 16; i++) {
        pthread_t thread = start_thread(wait_for_cancellation, (void *)(i % 4));
        if (i >= 4)
            await_cycles((unsigned)i / 8);
        CHECK(pthread_cancel(thread) == 0);
        CHECK(join_thread(thread) == PTHREAD_CANCELED);
    }
    CHECK(finished == 16);
    stop_collecting();
}

static void *allocate_with_cancellation_pending(void *unused)
{
    pthread_cancel(pthread_self());
    check_treasure(new_treasure(1), 1);
    mf_collect();
    finished++;
    pthread_testcancel();
    return unused;
}

SCENARIO(the_first_call_is_no_cancellation_point)
{
    CHECK(join_thread(start_thread(allocate_with_cancellation_pending, NULL)) == PTHREAD_CANCELED);
    CHECK(finished == 1);
}

static atomic_bool churning;

static void *do_nothing(void *unused)
{
    return unused;
}

static void *churn_threads(void *unused)
{
    while (churning)
        join_thread(start_thread(do_nothing, NULL));
    return unused;
}

SCENARIO(cycles_end_while_threads_come_and_go)
{
    churning = true;
    pthread_t makers[] = {start_thread(churn_threads, NULL), start_thread(churn_threads, NULL)};
    void *treasure = new_treasure(1);
    for (int i = 0; i < 10; i++)
        mf_collect();
    check_treasure(treasure, 1);
    churning = false;
    join_thread(makers[0]);
    join_thread(makers[1]);
}
