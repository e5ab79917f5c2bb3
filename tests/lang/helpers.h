/* What the tests of weak things share. */
#ifndef MAYFLY_TESTS_LANG_HELPERS_H
#define MAYFLY_TESTS_LANG_HELPERS_H

#include "support/nodes.h"
#include "support/pace.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

/* Runs `make` on a thread that then ends, so that no stack or register keeps what it made. */
TEST_HELPER void elsewhere(void *(*make)(void *))
{
    pthread_t thread;
    cr_assert(pthread_create(&thread, NULL, make, NULL) == 0);
    pthread_join(thread, NULL);
}

TEST_HELPER void go_manual(void)
{
    cr_assert(mf_init(&(struct mf_options){.manual = true}) == 0);
}

TEST_HELPER void young_cycle(void)
{
    uint64_t fulls = read_stats().full_cycles;
    for (mf_begin_cycle(MF_YOUNG_CYCLE); mf_step();)
        continue;
    cr_assert(read_stats().full_cycles == fulls);
}

TEST_HELPER void collect_and_finalize(void)
{
    mf_collect();
    mf_await_finalizers();
}

static atomic_bool race_is_over;
static _Atomic time_t race_ends_at;
static atomic_size_t race_faults;

/* Runs four threads, numbered from 1, until that many cycles have ended, or for a few seconds on a
 * slow machine. They count what is wrong in race_faults. */
TEST_HELPER void race(void *(*run)(void *), uint64_t cycles, bool collect)
{
    pthread_t threads[4];
    for (uintptr_t i = 0; i < 4; i++)
        cr_assert(pthread_create(&threads[i], NULL, run, (void *)(i + 1)) == 0);
    race_ends_at = time(NULL) + 5;
    while (read_stats().cycles < cycles && !race_is_over && !race_faults)
        collect ? mf_collect() : (void)usleep(1000);
    atomic_store(&race_is_over, true);
    for (size_t i = 0; i < 4; i++)
        pthread_join(threads[i], NULL);
    cr_assert(atomic_load(&race_faults) == 0);
}

/* Without the yield, a handshake waits for whole time slices. */
TEST_HELPER bool race_goes_on(size_t step)
{
    if (step % 128 == 127) {
        sched_yield();
        if (race_ends_at && time(NULL) > race_ends_at)
            race_is_over = true;
    }
    return !atomic_load_explicit(&race_is_over, memory_order_relaxed);
}

/* Two nodes of one key, so that it shows if either is freed. */
TEST_HELPER struct node *new_pair(uintptr_t key)
{
    struct node *node = new_node(key);
    mf_store(&node->left, new_node(key));
    return node;
}

TEST_HELPER bool is_pair(const struct node *node, uintptr_t key)
{
    return node && mf_base(node) == node && node->key == key && node->left &&
           mf_base(node->left) == node->left && node->left->key == key;
}

TEST_HELPER void check(bool holds)
{
    if (!holds)
        atomic_fetch_add(&race_faults, 1);
}

/* Calls `run` in the child of a fork, and returns what that returned. */
TEST_HELPER bool holds_in_child(bool (*run)(void))
{
#ifdef TESTS_ARE_SLOWED
    cr_skip_test("qemu and ThreadSanitizer cannot make threads after a fork");
#endif
    pid_t child = fork();
    if (!child)
        _exit(!run());
    int status = -1;
    waitpid(child, &status, 0);
    return status == 0;
}

#endif
