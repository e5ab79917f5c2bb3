/* No shape of heap overflows anything, and each is freed as a whole once it is dropped. */
#include "lifetimes.h"

TestSuite(shapes, .timeout = 400);

enum { NODES = SCALED(2000000) };
static struct node *root;

/* Every shape has the keys 1 to `count`, once each, under a root whose key is 0. */
static void *build_list(void *count)
{
    for (uintptr_t key = 1; key <= (uintptr_t)count; key++) {
        struct node *node = new_node(key);
        mf_store(&node->left, root->left);
        mf_store(&root->left, node);
    }
    return NULL;
}

/* Whichever side a depth-first marker takes first, half of the teeth pile up on its stack. */
static void *build_comb(void *count)
{
    struct node *spine = root;
    for (uintptr_t key = 1; key <= (uintptr_t)count; key += 2) {
        bool left = key < (uintptr_t)count / 2;
        mf_store(left ? &spine->right : &spine->left, new_node(key));
        spine = mf_store(left ? &spine->left : &spine->right, new_node(key + 1));
    }
    return NULL;
}

/* Nodes with odd keys in a comb are leaves, so the walk needs no stack. */
static void *sum_keys(void *unused)
{
    (void)unused;
    uintptr_t sum = 0;
    for (struct node *node = root; node && mf_base(node);) {
        struct node *next = node->left, *leaf = node->right;
        if (leaf && leaf->key % 2 == 0)
            next = leaf, leaf = node->left;
        sum += node->key + (leaf && mf_base(leaf) ? leaf->key : 0);
        node = next;
    }
    return (void *)sum;
}

static void check_shape(void *(*build)(void *), uintptr_t count)
{
    mf_store(&root, new_node(0));
    on_another_thread(build, (void *)count);
    run_both_kinds_of_cycle();
    cr_assert((uintptr_t)on_another_thread(sum_keys, NULL) == count * (count + 1) / 2);
    cr_assert(read_stats().live_bytes >= count * sizeof *root);
    mf_assign(root, {0});
    collect_afresh();
    cr_assert(read_stats().live_bytes < 4 * KIB, "%zu bytes", read_stats().live_bytes);
}

Test(shapes, a_long_list)
{
    check_shape(build_list, NODES);
}

Test(shapes, a_comb)
{
    check_shape(build_comb, NODES);
}

/* The grey set gets a share of the limit, which the teeth exceed many times. */
Test(shapes, a_comb_that_overflows_the_grey_set)
{
    cr_assert(!mf_init(&(struct mf_options){.heap_limit = 8 * MIB, .workers = 2}));
    check_shape(build_comb, 160000);
}

static void check_wide_array(size_t count)
{
    struct node **wide = mf_alloc(count * sizeof *wide);
    mf_collect();
    for (size_t i = 0; i < count; i++) {
        mf_store(&wide[i], new_node(0));
        mf_store(&wide[i]->left, new_marked());
    }
    run_both_kinds_of_cycle();
    for (size_t i = 0; i < count; i++)
        if (mf_base(wide[i]) != wide[i] || !is_intact(wide[i]->left))
            cr_assert_fail("element %zu was lost", i);
}

Test(shapes, a_wide_array)
{
    cr_assert(!mf_init(&(struct mf_options){.workers = 4}));
    check_wide_array(NODES / 2);
}

Test(shapes, stores_that_overflow_the_grey_set)
{
    cr_assert(!mf_init(&(struct mf_options){.heap_limit = 8 * MIB, .grey_threshold = 1000000}));
    check_wide_array(70000);
}

/* Each frame holds the only pointer to its node. */
TEST_HELPER size_t count_intact_on_the_way_up(size_t depth)
{
    if (!depth) {
        run_both_kinds_of_cycle();
        return 0;
    }
    struct node *node = new_marked();
    size_t below = count_intact_on_the_way_up(depth - 1);
    return below + is_intact(node);
}

Test(shapes, a_deep_stack)
{
    cr_assert(count_intact_on_the_way_up(20000) == 20000);
}

enum { MOST_WORDS = 200 };
static void ***holders;

/* An object of each size up to that, for each of its words. The others hold near misses. */
static void *hold_in_every_word(void *unused)
{
    void ***next = holders;
    for (size_t words = 1; words <= MOST_WORDS; words += 1 + words / 70) {
        for (size_t at = 0; at < words; at++) {
            uintptr_t *object = mf_alloc(words * sizeof *object);
            mf_store(next++, (void **)object);
            for (size_t word = 0; word < words; word++)
                object[word] = (uintptr_t)holders ^ UINT64_C(1) << (48 + word % 16);
            mf_store(&object[at], (uintptr_t)new_marked());
        }
    }
    return unused;
}

Test(shapes, a_pointer_is_found_in_any_word_of_an_untyped_object)
{
    mf_store(&holders, mf_alloc(MOST_WORDS * MOST_WORDS * sizeof *holders));
    on_another_thread(hold_in_every_word, NULL);
    run_both_kinds_of_cycle();
    void ***next = holders;
    size_t lost = 0;
    for (size_t words = 1; words <= MOST_WORDS; words += 1 + words / 70)
        for (size_t at = 0; at < words; at++)
            lost += !is_intact((*next++)[at]);
    cr_assert(lost == 0, "%zu were lost", lost);
}
