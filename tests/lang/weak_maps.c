/* A weak map's value lives exactly while its key and the map do. */
#include "helpers.h"

TestSuite(weak_maps, .timeout = 300);

enum { COUNT = 20000, CHAIN = SCALED(200000), KEYS = 128 };

static struct mf_weak_map *volatile map;
static struct node *volatile key;
static struct node **kept;
static struct mf_weak *watch;

Test(weak_maps, put_get_remove_and_count)
{
    struct mf_weak_map *numbers = mf_weak_map_new();
    for (uintptr_t i = 0; i < COUNT; i++)
        cr_assert(mf_weak_map_put(numbers, (void *)i, new_pair(i)) == 0);
    for (uintptr_t i = 0; i < COUNT; i += 2)
        cr_assert(mf_weak_map_put(numbers, (void *)i, new_pair(i + 1)) == 0);
    for (uintptr_t i = 0; i < COUNT; i += 5)
        cr_assert(mf_weak_map_remove(numbers, (void *)i) &&
                  !mf_weak_map_remove(numbers, (void *)i));
    mf_collect();
    cr_assert(mf_weak_map_count(numbers) == COUNT - COUNT / 5);
    for (uintptr_t i = 0; i < COUNT; i++) {
        struct node *value = mf_weak_map_get(numbers, (void *)i);
        cr_assert(i % 5 ? is_pair(value, i | 1) : !value);
    }
}

/* Each value points to its key. */
static void *fill(void *unused)
{
    mf_store(&map, mf_weak_map_new());
    struct node **keys = mf_alloc(COUNT * sizeof *keys);
    for (size_t i = 0; i < COUNT; i++) {
        struct node *node = new_node(i), *value = new_pair(i);
        mf_store(&value->right, node);
        mf_weak_map_put(map, node, value);
        mf_store(&keys[i], i % 2 ? NULL : node);
    }
    mf_store(&kept, keys);
    return unused;
}

static void expect_the_kept(void)
{
    cr_assert(mf_weak_map_count(map) == COUNT / 2);
    for (size_t i = 0; i < COUNT; i += 2)
        cr_assert(is_pair(mf_weak_map_get(map, kept[i]), i));
}

Test(weak_maps, a_value_does_not_keep_its_own_key)
{
    elsewhere(fill);
    mf_collect();
    expect_the_kept();
}

Test(weak_maps, young_keys_die_in_a_young_cycle)
{
    go_manual();
    elsewhere(fill);
    young_cycle();
    expect_the_kept();
}

Test(weak_maps, an_emptied_map_gives_its_memory_back)
{
    elsewhere(fill);
    mf_store(&kept, NULL);
    mf_collect();
    mf_collect();
    cr_assert(mf_weak_map_count(map) == 0 && read_stats().live_bytes < 1024);
}

static void *make_one_entry(void *unused)
{
    mf_store(&map, mf_weak_map_new());
    mf_store(&key, new_node(0));
    mf_weak_map_put(map, key, new_pair(1));
    mf_store(&watch, mf_weak_new(mf_weak_map_get(map, key)));
    return unused;
}

Test(weak_maps, a_value_dies_with_its_map)
{
    elsewhere(make_one_entry);
    map = NULL;
    mf_collect();
    cr_assert(!mf_weak_get(watch));
}

Test(weak_maps, iteration_meets_each_lasting_entry_once_while_the_map_changes)
{
    elsewhere(fill);
    static char met[COUNT];
    uintptr_t extra = 0;
    for (struct mf_weak_map_cursor at = {0}; mf_weak_map_next(map, &at);) {
        if (!mf_base(at.key))
            continue;
        size_t i = ((struct node *)at.key)->key;
        cr_assert(is_pair(at.value, i) && !met[i]++);
        mf_weak_map_put(map, (void *)++extra, NULL);
        if (extra % 3 == 0)
            mf_weak_map_remove(map, at.key);
        if (extra % 4000 == 0)
            mf_collect();
    }
    for (size_t i = 0; i < COUNT; i += 2)
        cr_assert(met[i]);
}

/* It is made from its end, against the order of the entries in memory. A link is a key, or leads to
 * one through a box, or through a map of its own. */
static void *make_chain(void *unused)
{
    mf_store(&map, mf_weak_map_new());
    struct node *next = new_pair(CHAIN);
    mf_store(&watch, mf_weak_new(next));
    for (size_t i = CHAIN; i--;) {
        struct node *node = new_node(i);
        void *value = next;
        if (i % 3 == 1) {
            mf_store(&((struct node *)(value = new_node(0)))->left, next);
        } else if (i % 3 == 2) {
            mf_weak_map_put(value = mf_weak_map_new(), node, next);
        }
        mf_weak_map_put(map, node, value);
        next = node;
    }
    mf_store(&key, next);
    return unused;
}

static void *check_chain_end(void *unused)
{
    struct mf_census census;
    check(mf_census_take(&census, MF_ROOTS_ALL) == 0 && census.reachable.count > 2 * CHAIN &&
          census.garbage.count < CHAIN / 10);
    mf_census_free(&census);
    check(is_pair(mf_weak_get(watch), CHAIN));
    return unused;
}

/* A pass for each link would take hours. */
Test(weak_maps, a_long_chain_lives_and_dies_by_its_first_key)
{
    elsewhere(make_chain);
    mf_collect();
    cr_assert(mf_weak_map_count(map) == CHAIN);
    elsewhere(check_chain_end);
    cr_assert(!race_faults);
    key = NULL;
    mf_collect();
    cr_assert(mf_weak_map_count(map) == 0 && !mf_weak_get(watch));
}

static void *count_garbage(void *unused)
{
    struct mf_census census;
    mf_census_take(&census, MF_ROOTS_ALL);
    check(census.garbage.count == (key ? 0 : 3));
    mf_census_free(&census);
    return unused;
}

Test(weak_maps, the_census_follows_values_only_from_reachable_keys)
{
    go_manual();
    elsewhere(make_one_entry);
    elsewhere(count_garbage);
    key = NULL;
    elsewhere(count_garbage);
    cr_assert(!race_faults);
}

static void *share(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    struct mf_weak_map_cursor at = {0};
    for (size_t step = 0; race_goes_on(step); step++) {
        uint64_t choice = next_random(&random);
        struct node **slot = &kept[choice % KEYS];
        struct node *node = mf_load(slot);
        if (!node || (choice >> 8) % 8 == 0) {
            node = new_node(choice >> 16);
            mf_weak_map_put(map, node, new_pair(node->key));
            mf_store(slot, node);
        }
        struct node *value = mf_weak_map_get(map, node);
        mf_weak_map_put(map, node, new_pair(node->key));
        mf_weak_map_put(map, value, new_pair(node->key));
        churn(256);
        check(is_pair(value, node->key) && is_pair(mf_weak_map_get(map, value), node->key));
        if (mf_weak_map_next(map, &at))
            check(is_pair(at.value, ((struct node *)at.key)->key));
        else
            at = (struct mf_weak_map_cursor){0};
    }
    return NULL;
}

static void race_on_one_map(bool collect)
{
    mf_store(&map, mf_weak_map_new());
    mf_store(&kept, mf_alloc(KEYS * sizeof *kept));
    race(share, SCALED(150), collect);
}

Test(weak_maps, threads_share_one_through_ordinary_cycles)
{
    cr_assert(mf_init(&(struct mf_options){.grey_threshold = 500}) == 0);
    race_on_one_map(false);
}

Test(weak_maps, threads_share_one_through_full_cycles)
{
    race_on_one_map(true);
}

Test(weak_maps, dead_entries_do_not_make_the_heap_grow)
{
    cr_assert(mf_init(&(struct mf_options){.growth = 400}) == 0);
    mf_store(&map, mf_weak_map_new());
    for (size_t i = 0; i < SCALED(3000000); i++)
        mf_weak_map_put(map, new_node(i), NULL);
    cr_assert(read_stats().goal_bytes < 120 << 20, "%zu", read_stats().goal_bytes);
}
