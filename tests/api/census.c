/* The census lists exactly the objects that exist, and tells the reachable from the garbage. */
#include "support/nodes.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

TestSuite(census, .timeout = 120);

static int by_address(const void *a, const void *b)
{
    uintptr_t first = *(const uintptr_t *)a;
    uintptr_t second = *(const uintptr_t *)b;
    return (first > second) - (first < second);
}

static void expect_exactly(struct mf_objects list, void **objects, size_t count)
{
    qsort(objects, count, sizeof *objects, by_address);
    cr_assert(list.count == count, "%zu objects, not %zu", list.count, count);
    for (size_t i = 0; i < count; i++)
        cr_assert(list.at[i] == objects[i]);
}

Test(census, garbage_is_what_the_pins_do_not_reach)
{
    struct node *r = new_node(0), *x = new_node(1), *c = new_node(2), *y = new_node(3);
    mf_store(&r->left, c);
    mf_pin(r);
    struct mf_census census;
    cr_assert(mf_census_take(&census, MF_ROOTS_PINNED) == 0);
    expect_exactly(census.garbage, (void *[]){x, y}, 2);
    expect_exactly(census.reachable, (void *[]){r, c}, 2);
    expect_exactly(census.live, (void *[]){r, c, x, y}, 4);
    mf_census_free(&census);
}

Test(census, a_dead_cycle_is_garbage)
{
    struct node *a = new_node(0), *b = new_node(1);
    mf_store(&a->left, b);
    mf_store(&b->left, a);
    struct mf_census census;
    cr_assert(mf_census_take(&census, MF_ROOTS_PINNED) == 0);
    expect_exactly(census.garbage, (void *[]){a, b}, 2);
    cr_assert(census.reachable.count == 0);
    mf_census_free(&census);
}

Test(census, the_unused_part_of_a_run_is_not_counted)
{
    struct node *list = NULL;
    for (size_t count = 1; count <= 3000; count++) {
        struct node *node = new_node(count);
        mf_store(&node->left, list);
        list = node;
        if (count % 700 == 0)
            mf_collect();
        if (count % 250 != 0)
            continue;
        struct mf_census census;
        cr_assert(mf_census_take(&census, MF_ROOTS_ALL) == 0);
        cr_assert(census.live.count == count, "%zu of %zu", census.live.count, count);
        cr_assert(census.reachable.count == count);
        mf_census_free(&census);
    }
    mf_keep_alive(list);
}

static atomic_bool finished;

static void *allocate_until_finished(void *list)
{
    while (!atomic_load(&finished))
        churn(4096);
    return list;
}

Test(census, other_threads_roots_count_while_they_run)
{
    pthread_t threads[3];
    uintptr_t held[3];
    for (int i = 0; i < 3; i++) {
        struct node *node = new_node(0);
        held[i] = hide(node);
        pthread_create(&threads[i], NULL, allocate_until_finished, node);
    }
    for (int round = 0; round < 20; round++) {
        struct mf_census census;
        cr_assert(mf_census_take(&census, MF_ROOTS_ALL) == 0);
        cr_assert(census.live.count == census.reachable.count + census.garbage.count);
        for (int i = 0; i < 3; i++)
            cr_assert(bsearch(&(void *){unhide(held[i])}, census.reachable.at,
                              census.reachable.count, sizeof(void *), by_address));
        mf_census_free(&census);
    }
    atomic_store(&finished, true);
    for (int i = 0; i < 3; i++)
        pthread_join(threads[i], NULL);
}

Test(census, unknown_roots_are_refused)
{
    struct mf_census census;
    cr_assert(mf_census_take(&census, (enum mf_roots)7) == -1 && errno == EINVAL);
}

/* Here, so that it runs with every C library and way of linking; tests/snapshot reads the files. */
Test(census, sampling_every_object_gives_a_profile_and_a_snapshot)
{
    mf_profile_start(1);
    churn(64 * 1024);
    cr_assert(mf_profile("/dev/null") == 0 && mf_snapshot("/dev/null") == 0);
    cr_assert(mf_profile("/dev/full") == -1 && errno == ENOSPC);
}
