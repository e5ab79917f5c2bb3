/* Weak references give their target while it lives, and NULL or a whole object at all times. */
#include "helpers.h"

#include <errno.h>
#include <signal.h>

TestSuite(weak, .timeout = 300);

enum { COUNT = 50000, SLOTS = 256 };

static struct mf_weak *weak;
static struct node *volatile strong;
static struct node **kept;

static void *make_both(void *unused)
{
    mf_store(&strong, new_pair(7));
    mf_store(&weak, mf_weak_new(strong));
    return unused;
}

static void *check_target(void *unused)
{
    check(mf_weak_get(weak) == strong && is_pair(strong, 7));
    return unused;
}

Test(weak, lasts_as_long_as_its_target)
{
    elsewhere(make_both);
    mf_collect();
    elsewhere(check_target);
    cr_assert(!race_faults);
    strong = NULL;
    mf_collect();
    cr_assert(!mf_weak_get(weak) && !mf_weak_is_unset(weak));
}

static void *make_doomed(void *unused)
{
    mf_store(&weak, mf_weak_new(new_pair(7)));
    return unused;
}

Test(weak, a_young_cycle_clears_it)
{
    go_manual();
    elsewhere(make_doomed);
    young_cycle();
    cr_assert(!mf_weak_get(weak));
}

static void *aim_at_doomed(void *unused)
{
    mf_weak_set(weak, new_pair(8));
    return unused;
}

static void *check_whole_or_null(void *unused)
{
    struct node *node = mf_weak_get(weak);
    check(!node || is_pair(node, 8));
    return unused;
}

Test(weak, an_old_one_never_dangles)
{
    go_manual();
    mf_store(&weak, mf_weak_new(NULL));
    mf_collect();
    cr_assert(mf_weak_is_unset(weak));
    elsewhere(aim_at_doomed);
    young_cycle();
    elsewhere(check_whole_or_null);
    mf_collect();
    cr_assert(!race_faults && !mf_weak_get(weak));
}

Test(weak, words_come_back_bit_for_bit)
{
    static int not_collected;
    char *text = mf_alloc_data(300000);
    const void *targets[] = {&not_collected, (void *)1, text + 250001, (char *)new_node(0) + 3};
    struct mf_weak *array = mf_weak_array_new(4);
    for (size_t i = 0; i < 4; i++)
        mf_weak_set(&array[i], targets[i]);
    mf_collect();
    for (size_t i = 0; i < 4; i++)
        cr_assert(mf_weak_get(&array[i]) == targets[i]);
}

static void *fill_array(void *unused)
{
    mf_store(&weak, mf_weak_array_new(COUNT));
    mf_store(&kept, mf_alloc(COUNT * sizeof *kept));
    for (size_t i = 0; i < COUNT; i++) {
        struct node *node = new_pair(i);
        mf_weak_set(&weak[i], node);
        mf_store(&kept[i], i % 3 ? NULL : node);
    }
    return unused;
}

Test(weak, an_array_costs_a_word_each_and_loses_exactly_the_dead)
{
    elsewhere(fill_array);
    mf_collect();
    cr_assert(mf_size(weak) == COUNT * sizeof(void *));
    for (size_t i = 0; i < COUNT; i++)
        cr_assert(mf_weak_get(&weak[i]) == kept[i] && (!kept[i] || is_pair(kept[i], i)));
}

Test(weak, a_read_at_any_step_of_a_cycle_gives_null_or_a_whole_object)
{
    go_manual();
    size_t revived = 0, dead = 0;
    for (int steps = 0; !dead || steps < 24; steps++) {
        clear_stack();
        elsewhere(make_doomed);
        mf_begin_cycle(steps % 2 ? MF_FULL_CYCLE : MF_YOUNG_CYCLE);
        for (int i = 0; i < steps / 2 && mf_step(); i++)
            continue;
        struct node *volatile node = mf_weak_get(weak);
        while (mf_current_phase() != MF_IDLE)
            mf_step();
        cr_assert(node == mf_weak_get(weak) && (!node || is_pair(node, 7)));
        ++*(node ? &revived : &dead);
        node = NULL;
    }
    cr_assert(revived);
}

static void *read_and_replace(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    struct node *held = new_pair(0);
    for (size_t step = 0; race_goes_on(step); step++) {
        size_t slot = next_random(&random) % SLOTS;
        struct node *node = mf_weak_get(&weak[slot]);
        if (!node)
            mf_weak_set(&weak[slot], node = new_pair(slot));
        struct mf_weak *young = mf_weak_new(new_pair(slot));
        churn(512);
        struct node *other = mf_weak_get(young);
        check(is_pair(node, slot) && is_pair(held, held->key) && (!other || is_pair(other, slot)));
        held = step % 16 ? held : node;
    }
    return NULL;
}

static void race_readers(bool collect)
{
    mf_store(&weak, mf_weak_array_new(SLOTS));
    race(read_and_replace, SCALED(600), collect);
}

Test(weak, reads_race_with_young_cycles)
{
    race_readers(false);
}

Test(weak, reads_race_with_full_cycles)
{
    race_readers(true);
}

Test(weak, an_impossible_array_is_refused)
{
    cr_assert(!mf_weak_array_new(SIZE_MAX / 4) && errno == ENOMEM);
}

Test(weak, one_in_other_memory_is_refused, .signal = SIGABRT)
{
    close(STDERR_FILENO);
    mf_weak_set(mf_alloc(sizeof(struct mf_weak)), new_node(0));
}
