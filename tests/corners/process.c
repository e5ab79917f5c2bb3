/* Forks and signals at awkward moments. */
#include "support/nodes.h"

#include "threads/thread.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(process, .timeout = 120);

static void *fork_and_collect(void *status)
{
    pid_t child = fork();
    if (!child) {
        struct node *volatile node = new_node(7);
        mf_collect();
        _exit(!mf_base(node));
    }
    waitpid(child, status, 0);
    return NULL;
}

static void allocate_large(void)
{
    if (!mf_alloc(1 << 20))
        abort();
}

Test(process, fork_handlers_from_before_the_start_may_allocate)
{
    pthread_atfork(allocate_large, allocate_large, allocate_large);
    mf_init(&(struct mf_options){.manual = true}); /* so that the child makes no thread */
    int status = -1;
    fork_and_collect(&status);
    cr_assert_eq(status, 0);
}

#ifndef MF_SANITIZED_ /* ThreadSanitizer starts no thread after a fork, and delays handlers */
Test(process, the_collector_starts_in_a_child_that_has_no_main_thread)
{
    int status = -1;
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, fork_and_collect, &status), 0);
    pthread_join(thread, NULL);
    cr_assert_eq(status, 0);
}

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static _Atomic uintptr_t handler_frame;

static void note_frame(int number)
{
    (void)number;
    handler_frame = (uintptr_t)__builtin_frame_address(0);
}

static void *pass_gate(void *unused)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
    return unused;
}

static uintptr_t frame_of_next_handler(pthread_t thread)
{
    handler_frame = 0;
    pthread_kill(thread, SIGUSR1);
    while (!handler_frame)
        os_yield();
    usleep(200);
    return handler_frame;
}

Test(process, signals_do_not_pile_up_on_a_waiting_thread)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = note_frame, .sa_flags = SA_RESTART}, NULL);
    pthread_mutex_lock(&gate);
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, pass_gate, NULL), 0);
    uintptr_t first = frame_of_next_handler(thread);
    for (int i = 0; i < 200; i++) {
        mf_collect();
        cr_assert_lt((intptr_t)(first - frame_of_next_handler(thread)), 64 * 1024);
    }
    pthread_mutex_unlock(&gate);
    pthread_join(thread, NULL);
}
#endif
