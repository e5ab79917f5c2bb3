/* mf_step, mf_colour_of and mf_verify, as a user's test would use them. */
#include "support/pace.h"
#include "verify/stepping.h"

#include <criterion/redirect.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/wait.h>
#include <unistd.h>

TestSuite(steps, .init = start_manual, .timeout = 120);
TestSuite(background, .timeout = 300);

enum { LENGTH = 4 };

static struct node *head;
static uintptr_t chain[LENGTH];

TEST_HELPER void build_chain(void)
{
    struct node *next = NULL;
    for (size_t i = LENGTH; i--;) {
        struct node *node = new_node(i);
        mf_store(&node->left, next);
        chain[i] = hide(next = node);
    }
    mf_store(&head, next);
}

TEST_HELPER enum mf_colour colour_at(size_t index)
{
    return mf_colour_of(unhide(chain[index]));
}

/* The chain is black up to `grey`, and white after it. */
static void expect_frontier(size_t grey)
{
    for (size_t i = 0; i < LENGTH; i++) {
        enum mf_colour wanted = i < grey ? MF_BLACK : i == grey ? MF_GREY : MF_WHITE;
        cr_assert(colour_at(i) == wanted, "node %zu, with the frontier at %zu", i, grey);
    }
}

static void expect_one_node_per_step(void)
{
    step_to(MF_MARKING);
    for (size_t grey = 0; grey <= LENGTH; grey++, mf_step())
        expect_frontier(grey);
    step_to(MF_IDLE);
    expect_frontier(LENGTH);
}

Test(steps, a_young_cycle_scans_one_object_per_step)
{
    CLEANLY(build_chain());
    cr_assert(mf_begin_cycle(MF_YOUNG_CYCLE) == MF_SHADING_ROOTS);
    expect_one_node_per_step();
    cr_assert(read_stats().cycles == 1 && read_stats().full_cycles == 0);
}

Test(steps, a_full_cycle_whitens_and_marks_again)
{
    CLEANLY(build_chain());
    mf_collect();
    cr_assert(mf_step() == MF_WHITENING);
    for (size_t i = 0; i < LENGTH; i++)
        cr_assert(colour_at(i) == MF_WHITE);
    clear_stack();
    expect_one_node_per_step();
    cr_assert(read_stats().full_cycles == 2);
}

Test(steps, nothing_moves_by_itself_and_young_cycles_stay_young)
{
    for (int i = 0; i < 40; i++) {
        for (int j = 0; j < 1000; j++)
            mf_store(&head, mf_alloc(1000));
        cr_assert(read_stats().cycles == (uint64_t)i);
        mf_begin_cycle(MF_YOUNG_CYCLE);
        while (mf_step())
            continue;
    }
    cr_assert(read_stats().full_cycles == 0);
}

Test(steps, the_runtime_itself_keeps_nothing_alive)
{
    CLEANLY(build_chain());
    mf_store(&head, NULL);
    mf_collect();
    for (size_t i = 0; i < LENGTH; i++)
        cr_assert(is_swept(chain[i]), "node %zu", i);
}

Test(steps, a_store_into_a_black_object_shades)
{
    struct node *parent = new_node(0);
    mf_collect();
    struct node *child = new_node(1);
    char *text = mf_strdup("nothing to scan");
    cr_assert(mf_colour_of(parent) == MF_BLACK && mf_colour_of(child) == MF_WHITE);
    mf_store(&parent->left, child);
    mf_store(&parent->right, (void *)text);
    cr_assert(mf_colour_of(&child->key) == MF_GREY && mf_colour_of(text) == MF_BLACK);
    cr_assert(mf_verify() == 0);
    cr_assert(mf_colour_of(NULL) == MF_WHITE && mf_colour_of(&parent) == MF_WHITE);
}

Test(steps, a_big_array_is_grey_until_its_last_slice)
{
    enum { WORDS = 40000 };
    void **array = mf_alloc(WORDS * sizeof *array);
    for (size_t i = 0; i < WORDS; i++)
        mf_store(&array[i], mf_alloc_data(1));
    mf_begin_cycle(MF_FULL_CYCLE);
    step_to(MF_MARKING);
    size_t steps = 0;
    for (; mf_colour_of(&array[WORDS - 1]) == MF_GREY; steps++)
        mf_step();
    cr_assert(steps > 100 && mf_colour_of(array) == MF_BLACK && mf_verify() == 0);
}

Test(steps, plain_stores_are_counted, .init = cr_redirect_stderr)
{
    struct node *parent = new_node(0);
    void **words = mf_alloc(1 << 20);
    mf_collect();
    parent->right = new_node(1);
    cr_assert(mf_verify() == 1);
    words[100000] = (char *)mf_alloc_data(1 << 20) + 99999;
    cr_assert(mf_verify() == 2);
    mf_store(&parent->right, parent->right);
    mf_store(&words[100000], words[100000]);
    cr_assert(mf_verify() == 0);
}

Test(steps, a_newborn_may_not_point_to_the_condemned, .init = cr_redirect_stderr)
{
    CLEANLY(build_chain());
    mf_begin_cycle(MF_YOUNG_CYCLE);
    step_to(MF_MARKING);
    struct node *newborn = new_node(9);
    newborn->left = unhide(chain[LENGTH - 1]);
    cr_assert(mf_verify() == 1);
    mf_keep_alive(newborn);
}

Test(steps, the_child_of_a_fork_needs_a_full_cycle)
{
    CLEANLY(build_chain());
    pid_t child = fork();
    if (!child)
        _exit(colour_at(0) != MF_GREY || mf_verify() ||
              mf_begin_cycle(MF_YOUNG_CYCLE) != MF_WHITENING);
    int status;
    cr_assert(waitpid(child, &status, 0) == child && status == 0);
}

static atomic_bool finished;

/* Keeps a ring of what it makes, so that young cycles are given up and tried again. */
static void *fill_ring(void *ring_pointer)
{
    struct node **ring = ring_pointer;
    for (uint64_t random = (uintptr_t)&ring; !atomic_load(&finished);) {
        struct node *node = new_node(0);
        mf_store(&node->left, new_node(1));
        mf_exchange(&ring[next_random(&random) % 100000], node);
    }
    return NULL;
}

Test(background, the_invariant_holds_whenever_it_is_asked_about)
{
    struct node **ring = mf_alloc(100000 * sizeof *ring);
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        pthread_create(&threads[i], NULL, fill_ring, ring);
    while (read_stats().cycles < 2 + SCALED(20)) {
        cr_assert(mf_verify() == 0);
        usleep(500);
    }
    atomic_store(&finished, true);
    for (int i = 0; i < 2; i++)
        pthread_join(threads[i], NULL);
}

/* Where everything is slow, no cycle fits in one assist. */
Test(background, torture_collects_at_each_allocation, .disabled = SCALED(2) < 2)
{
    cr_assert(mf_init(&(struct mf_options){.torture = true}) == 0);
    /* A cycle whose thread loses its core may last for many allocations. */
    size_t streak = 0;
    while (streak < 9 && read_stats().cycles < 5000) {
        uint64_t before = read_stats().cycles;
        new_node(0);
        streak = read_stats().cycles > before ? streak + 1 : 0;
    }
    cr_assert(streak == 9 && read_stats().full_cycles >= 2);
}
