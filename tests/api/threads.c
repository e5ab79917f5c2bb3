/* Whatever a thread does or does not do, it neither loses an object nor holds up a cycle. */
#include "lifetimes.h"

#include <errno.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

TestSuite(threads, .timeout = 400);

static struct node *mailbox;
static atomic_bool taken, finished;
static int channel[2];
static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static void (*wait_somehow)(void);

/* It makes no call into the collector until it has waited. */
static void *hold_while_waiting(void *unused)
{
    (void)unused;
    struct node *node = mf_load(&mailbox);
    atomic_store(&taken, true);
    wait_somehow();
    return (void *)(uintptr_t)is_intact(node);
}

static void post(struct node *node)
{
    mf_store(&mailbox, node);
}

static void expect_thread_holds(void (*wait)(void))
{
    wait_somehow = wait;
    taken = finished = false;
    cr_assert(pipe(channel) == 0);
    pthread_mutex_lock(&gate);
    uintptr_t hidden = hidden_node_given_to(post);
    pthread_t thread;
    cr_assert(!pthread_create(&thread, NULL, hold_while_waiting, NULL));
    while (!taken)
        usleep(100);
    post(NULL);
    expect_kept(hidden);
    expect_kept(hidden);

    finished = true;
    close(channel[1]);
    pthread_mutex_unlock(&gate);
    void *intact;
    pthread_join(thread, &intact);
    cr_assert(intact);
    expect_freed(hidden);
}

static void spin(void)
{
    while (!atomic_load_explicit(&finished, memory_order_relaxed))
        continue;
}

static void spin_with_signals_blocked(void)
{
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    spin();
}

Test(threads, one_that_only_computes)
{
    expect_thread_holds(spin);
    expect_thread_holds(spin_with_signals_blocked);
}

static atomic_bool cut_short;

static void poll_for_ever(void)
{
    cut_short = poll(&(struct pollfd){channel[0], POLLIN, 0}, 1, -1) != 1;
}

static void read_behind_the_library(void)
{
    char byte;
    cut_short = syscall(SYS_read, channel[0], &byte, 1) != 0;
}

static void pass_gate(void)
{
    pthread_mutex_lock(&gate);
    pthread_mutex_unlock(&gate);
}

Test(threads, one_that_blocks_is_not_woken)
{
    void (*const ways[])(void) = {poll_for_ever, read_behind_the_library, pass_gate};
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        expect_thread_holds(ways[i]);
        cr_assert(!cut_short, "way %zu", i);
    }
}

static void *build_list(void *runs)
{
    struct node *list = NULL;
    for (int i = 0; i < 1000; i++) {
        struct node *node = new_marked();
        cr_assert(!node->left);
        mf_store(&node->left, list);
        list = node;
    }
    *(void **)runs = mf_this_thread_.runs;
    return list;
}

Test(threads, a_new_one_takes_over_the_table_of_an_ended_one_but_none_of_its_cells)
{
    enum { THREADS = 20 };
    void *lists[THREADS], *runs[THREADS];
    for (int i = 0; i < THREADS; i++) {
        pthread_t thread;
        cr_assert(!pthread_create(&thread, NULL, build_list, &runs[i]));
        cr_assert(!pthread_join(thread, &lists[i]));
        cr_assert(runs[i] == runs[0] && ((struct mf_run_ *)runs[i])->limit == 0); /* still mapped */
        if (i % 3 == 0)
            mf_collect();
    }
    churn(8 * MIB);
    for (int i = 0; i < THREADS; i++) {
        size_t length = 0;
        for (struct node *node = lists[i]; node; node = node->left)
            length += is_intact(node);
        cr_assert(length == 1000, "list %d has %zu", i, length);
    }
}

static void *lengthen(void *list)
{
    struct node *node = new_marked();
    mf_store(&node->left, list);
    if (hide(node) / sizeof *node % 2)
        pthread_exit(node);
    return node;
}

static void *collect_until_finished(void *unused)
{
    while (!finished) {
        churn(MIB);
        mf_collect();
    }
    return unused;
}

TEST_HELPER void pass_to_next_thread(pthread_t *thread)
{
    void *list;
    pthread_join(*thread, &list);
    cr_assert(!pthread_create(thread, NULL, lengthen, list));
}

/* Most of the time, a list is held only as a thread's argument or as its unclaimed result. */
Test(threads, ones_that_start_and_end_in_mid_cycle)
{
    enum { LISTS = 8 };
    pthread_t collector, threads[LISTS];
    cr_assert(!pthread_create(&collector, NULL, collect_until_finished, NULL));
    for (int i = 0; i < LISTS; i++)
        cr_assert(!pthread_create(&threads[i], NULL, lengthen, NULL));
    size_t length = 1;
    for (; length < 20 || read_stats().cycles < SCALED(100); length++) {
        for (int i = 0; i < LISTS; i++)
            pass_to_next_thread(&threads[i]);
        clear_stack();
    }
    finished = true;
    pthread_join(collector, NULL);
    run_both_kinds_of_cycle();
    for (int i = 0; i < LISTS; i++) {
        void *list;
        pthread_join(threads[i], &list);
        size_t found = 0;
        for (const struct node *node = list; node && is_intact(node); node = node->left)
            found++;
        cr_assert(found == length, "%zu of %zu", found, length);
    }
}

static pthread_barrier_t line;

static void *allocate_first(void *unused)
{
    (void)unused;
    pthread_barrier_wait(&line);
    struct node *node = new_marked();
    mf_collect();
    return node;
}

Test(threads, many_may_make_the_first_call_at_once)
{
    pthread_t threads[16];
    pthread_barrier_init(&line, NULL, 16);
    for (int i = 0; i < 16; i++)
        cr_assert(!pthread_create(&threads[i], NULL, allocate_first, NULL));
    for (int i = 0; i < 16; i++) {
        void *node;
        pthread_join(threads[i], &node);
        cr_assert(is_intact(node));
    }
}

static pthread_key_t key;

static void allocate_while_exiting(void *value)
{
    struct node *node = new_marked();
    mf_store(&node->left, value);
    post(node);
    if (!node->left->left)
        pthread_setspecific(key, node);
}

static void *set_key(void *unused)
{
    pthread_setspecific(key, new_marked());
    return unused;
}

Test(threads, a_destructor_may_allocate)
{
    mf_collect();
    cr_assert(!pthread_key_create(&key, allocate_while_exiting));
    on_another_thread(set_key, NULL);
    run_both_kinds_of_cycle();
    cr_assert(is_intact(mailbox) && is_intact(mailbox->left) && is_intact(mailbox->left->left));
}
