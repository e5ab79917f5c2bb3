/* Each kind of root and of pointer keeps an object alive, for just as long as it is there. */
#include "lifetimes.h"

#include <stdlib.h>

TestSuite(roots, .timeout = 300);

static uintptr_t *slot;
static uintptr_t global, globals[4 * MIB];

static void store_in_slot(struct node *node)
{
    mf_store(slot, (uintptr_t)node);
}

static void clear_slot(void)
{
    mf_store(slot, 0);
}

static void expect_root(uintptr_t *place)
{
    mf_store(&slot, place);
    expect_held_until_released(store_in_slot, clear_slot);
}

static void expect_no_root(uintptr_t *place)
{
    mf_store(&slot, place);
    expect_freed(hidden_node_given_to(store_in_slot));
}

Test(roots, globals_thread_locals_and_stacks)
{
    static _Thread_local uintptr_t thread_local;
    uintptr_t local = 0;
    expect_root(&global);
    expect_root(&globals[0]);
    expect_root(&globals[4 * MIB - 1]);
    expect_root(&thread_local);
    expect_root(&local);
    slot = NULL;
}

static void assign_plainly(struct node *node)
{
    *slot = (uintptr_t)node;
}

Test(roots, a_global_that_is_assigned_once_needs_no_barrier)
{
    uintptr_t *const places[] = {&global, &globals[0], &globals[3 * MIB + 1]};
    for (size_t i = 0; i < 3; i++) {
        slot = places[i];
        expect_held_until_released(assign_plainly, clear_slot);
    }
}

static pthread_key_t key;

TEST_HELPER uintptr_t set_key_to_new_node(void)
{
    pthread_setspecific(key, new_marked());
    return hide(pthread_getspecific(key));
}

Test(roots, values_of_keys_in_the_first_block_and_beyond)
{
    for (int i = 0; i <= 40; i++) {
        cr_assert(pthread_key_create(&key, NULL) == 0);
        if (i % 40)
            continue;
        uintptr_t hidden = set_key_to_new_node();
        expect_kept(hidden);
        pthread_setspecific(key, NULL);
        expect_freed(hidden);
    }
}

static uintptr_t displacement;

static void store_displaced(struct node *node)
{
    mf_store(slot, (uintptr_t)node + displacement);
}

Test(roots, tagged_and_interior_pointers_count_everywhere)
{
    uintptr_t *const places[] = {&global, mf_alloc(8), (uintptr_t *)&new_node(0)->right};
    for (size_t i = 0; i < 3; i++) {
        mf_store(&slot, places[i]);
        for (displacement = 1; displacement < sizeof(struct node); displacement += 11)
            expect_held_until_released(store_displaced, clear_slot);
    }
}

static size_t object_bytes;

/* The node is reached only through an object, of which only a displaced pointer is kept. */
static void store_behind_object(struct node *node)
{
    struct node **object = mf_alloc(object_bytes);
    mf_store(object, node);
    mf_store(slot, (uintptr_t)object + displacement);
}

static const size_t sizes[] = {16, 512, 4 * KIB, 32 * KIB, 128 * KIB, MIB, MIB + 8};

Test(roots, a_pointer_to_the_last_byte_keeps_an_object_of_any_size)
{
    mf_store(&slot, mf_alloc(8));
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        object_bytes = sizes[i];
        displacement = object_bytes - 1;
        expect_held_until_released(store_behind_object, clear_slot);
    }
}

static void *make_hidden_end(void *bytes)
{
    return (void *)hide((char *)mf_alloc_data((size_t)bytes) + (size_t)bytes);
}

Test(roots, in_a_stack_a_pointer_one_past_the_end_counts)
{
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        uintptr_t hidden_end = (uintptr_t)on_another_thread(make_hidden_end, (void *)sizes[i]);
        void *volatile end = unhide(hidden_end);
        collect_afresh();
        cr_assert(!is_swept(hidden_end + sizes[i]), "of %zu bytes", sizes[i]);
        mf_keep_alive(end);
        end = NULL;
    }
}

Test(roots, a_pointer_mask_lets_high_tags_count)
{
    cr_assert(!mf_init(&(struct mf_options){.pointer_mask = UINT64_C(0xffffffffffff)}));
    displacement = UINT64_C(0xfffc) << 48;
    uintptr_t *const places[] = {&global, mf_alloc(8)};
    for (size_t i = 0; i < 2; i++) {
        mf_store(&slot, places[i]);
        expect_held_until_released(store_displaced, clear_slot);
    }
}

static void pin_twice(struct node *node)
{
    mf_pin(node);
    mf_pin(&node->key);
}

TEST_HELPER bool unpin_and_ask(uintptr_t hidden)
{
    mf_unpin(unhide(hidden));
    return mf_is_pinned(unhide(hidden));
}

Test(roots, pins_are_counted)
{
    uintptr_t hidden = hidden_node_given_to(pin_twice);
    expect_kept(hidden);
    cr_assert(unpin_and_ask(hidden));
    expect_kept(hidden);
    cr_assert(!unpin_and_ask(hidden));
    expect_freed(hidden);
}

Test(roots, pinning_what_is_not_collected_does_nothing)
{
    for (int started = 0; started < 2; started++, mf_collect()) {
        mf_pin(NULL);
        mf_pin(&global);
        cr_assert(!mf_is_pinned(&global));
        mf_unpin(&global);
        mf_unpin(NULL);
    }
}

enum { MANY = SCALED(50000) };
static uintptr_t many[MANY], *blocks[MANY];

static void *root_many(void *unused)
{
    for (size_t i = 0; i < MANY; i++) {
        struct node *node = new_marked();
        many[i] = hide(node);
        if (i % 2) {
            mf_pin(node);
        } else if ((blocks[i] = calloc(1, sizeof **blocks))) {
            mf_add_roots(blocks[i], sizeof **blocks);
            mf_store(blocks[i], (uintptr_t)node);
        }
        churn(200);
    }
    for (size_t i = 0; i < MANY; i += 3)
        i % 2 ? mf_unpin(unhide(many[i])) : mf_remove_roots(blocks[i]);
    return unused;
}

Test(roots, many_pins_and_ranges_come_and_go)
{
    on_another_thread(root_many, NULL);
    collect_afresh();
    for (size_t i = 0; i < MANY; i++)
        if (lives(many[i]) != (i % 3 != 0))
            cr_assert_fail("object %zu", i);
}

Test(roots, malloc_memory_is_a_root_only_where_and_while_it_is_registered)
{
    enum { WORDS = 100000 };
    uintptr_t *block = calloc(WORDS, sizeof *block);
    expect_no_root(&block[1]);
    mf_add_roots((char *)block + 1, (WORDS - 1) * sizeof *block);
    expect_root(&block[1]);
    expect_root(&block[WORDS - 2]);
    expect_no_root(&block[0]);
    expect_no_root(&block[WORDS - 1]);
    mf_remove_roots((char *)block + 1);
    expect_no_root(&block[1]);
    free(block);
}

static void fill_and_register(struct node *node)
{
    *slot = (uintptr_t)node;
    mf_add_roots(slot, sizeof *slot);
}

static void unregister(void)
{
    mf_remove_roots(slot);
}

Test(roots, what_a_range_held_before_it_was_registered_counts)
{
    slot = malloc(sizeof *slot);
    expect_held_until_released(fill_and_register, unregister);
}

/* Or filling a large range would take quadratic time. */
Test(roots, a_large_range_makes_cycles_rarer)
{
    mf_collect();
    size_t goal = read_stats().goal_bytes;
    mf_add_roots(slot = calloc(32, MIB), 32 * MIB);
    mf_collect();
    cr_assert(read_stats().goal_bytes > goal + 24 * MIB, "%zu", read_stats().goal_bytes);
    mf_remove_roots(slot);
    free(slot);
}

static void close_ring(struct node *node)
{
    mf_store(&node->left, new_node(0));
    mf_store(&node->left->left, node);
}

Test(roots, nothing_is_freed_while_collection_is_disabled)
{
    mf_disable();
    mf_disable();
    uintptr_t hidden = hidden_node_given_to(close_ring);
    mf_enable();
    mf_alloc_data(64 * MIB);
    churn(MIB);
    collect_afresh();
    cr_assert(lives(hidden) && read_stats().cycles == 0);
    mf_enable();
    expect_freed(hidden);
}
