/* Ways to run cycles, and to tell that something keeps objects alive and that nothing else does. */
#ifndef MAYFLY_TESTS_API_LIFETIMES_H
#define MAYFLY_TESTS_API_LIFETIMES_H

#include "support/nodes.h"
#include "support/pace.h"

#include <criterion/criterion.h>
#include <pthread.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

/* Cycles that the collector starts by itself, as it does young ones. */
TEST_HELPER void churn_through_cycles(uint64_t count)
{
    for (uint64_t end = read_stats().cycles + count; read_stats().cycles < end;)
        churn(64 * KIB);
}

TEST_HELPER void run_both_kinds_of_cycle(void)
{
    clear_stack();
    churn_through_cycles(2);
    collect_afresh();
}

/* What `run` leaves in its stack and registers ends with it. */
TEST_HELPER void *on_another_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    void *result;
    cr_assert(pthread_create(&thread, NULL, run, argument) == 0);
    cr_assert(pthread_join(thread, &result) == 0);
    return result;
}

/* A marked node is told from whatever may have reused its cell by a key made from its address. */
TEST_HELPER struct node *new_marked(void)
{
    struct node *node = new_node(0);
    node->key = hide(node);
    return node;
}

TEST_HELPER bool is_intact(const struct node *node)
{
    return mf_base(node) == node && node->key == hide(node);
}

TEST_HELPER bool lives(uintptr_t hidden)
{
    return is_intact(unhide(hidden));
}

static void (*holder)(struct node *);

TEST_HELPER void *give_to_holder(void *unused)
{
    (void)unused;
    struct node *node = new_marked();
    holder(node);
    return (void *)hide(node);
}

/* `hold` gets a new node, on another thread. Returns the node's hidden address. */
TEST_HELPER uintptr_t hidden_node_given_to(void (*hold)(struct node *))
{
    holder = hold;
    return (uintptr_t)on_another_thread(give_to_holder, NULL);
}

TEST_HELPER void expect_kept(uintptr_t hidden)
{
    run_both_kinds_of_cycle();
    cr_assert(lives(hidden), "a reachable object was freed");
}

TEST_HELPER void expect_dead(uintptr_t hidden)
{
    cr_assert(!lives(hidden), "an unreachable object was kept");
}

/* A frame of its own would be made of what earlier calls left on the stack. */
static inline __attribute__((always_inline)) void expect_freed(uintptr_t hidden)
{
    collect_afresh();
    expect_dead(hidden);
}

/* That it dies afterwards shows that no stray word was what kept it. */
static inline __attribute__((always_inline)) void
expect_held_until_released(void (*hold)(struct node *), void (*release)(void))
{
    uintptr_t hidden = hidden_node_given_to(hold);
    expect_kept(hidden);
    release();
    expect_freed(hidden);
}

#endif
