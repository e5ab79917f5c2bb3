/* Each way to store moves the only pointers to objects about, while cycles run, and loses none. */
#include "lifetimes.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TestSuite(storing, .timeout = 400);

static atomic_bool finished;

/* Young cycles come from the test's own allocation. */
static void *request_full_cycles(void *unused)
{
    while (!atomic_load(&finished)) {
        mf_collect();
        usleep(2000);
    }
    return unused;
}

static void repeat_through_cycles(void (*step)(uint64_t *random))
{
    pthread_t requester;
    cr_assert(!pthread_create(&requester, NULL, request_full_cycles, NULL));
    uint64_t random = 0;
    for (int steps = 0; steps < 100 || read_stats().cycles < SCALED(100); steps++) {
        step(&random);
        churn(32 * KIB);
    }
    atomic_store(&finished, true);
    pthread_join(requester, NULL);
}

static void start_with_frequent_cycles(void)
{
    cr_assert(!mf_init(&(struct mf_options){.grey_threshold = 100}));
}

enum { COUNT = 3000 };

/* The same nodes, of which only the first array keeps any alive. */
static struct node **nodes;
static uintptr_t model[COUNT];

static void expect_nodes_as_modelled(void)
{
    for (size_t i = 0; i < COUNT; i++)
        if (hide(nodes[i]) != model[i] || !is_intact(nodes[i]))
            cr_assert_fail("element %zu is wrong", i);
}

static void make_nodes(void)
{
    start_with_frequent_cycles();
    mf_store(&nodes, mf_alloc(COUNT * sizeof *nodes));
    for (size_t i = 0; i < COUNT; i++)
        model[i] = hide(mf_store(&nodes[i], new_marked()));
}

/* Foreign code may write pointers, as long as they are held elsewhere until it is told. */
static void renew_some(uint64_t *random)
{
    enum { RENEWED = 50 };
    struct node *fresh[RENEWED];
    size_t at = next_random(random) % (COUNT - RENEWED);
    for (size_t i = 0; i < RENEWED; i++)
        model[at + i] = hide(fresh[i] = new_marked());
    if (next_random(random) % 2) {
        mf_copy(&nodes[at], fresh, sizeof fresh);
    } else {
        memcpy(&nodes[at], fresh, sizeof fresh);
        mf_written(&nodes[at], sizeof fresh);
    }
    mf_keep_alive(fresh);
}

static void copy_a_stretch(uint64_t *random)
{
    renew_some(random);
    size_t count = next_random(random) % COUNT;
    size_t to = next_random(random) % (COUNT - count), from = next_random(random) % (COUNT - count);
    mf_copy(&nodes[to], &nodes[from], count * sizeof *nodes);
    memmove(&model[to], &model[from], count * sizeof *model);
    if (next_random(random) % 4 == 0)
        mf_store(&nodes, mf_copy(mf_alloc(sizeof model), nodes, sizeof model));
    expect_nodes_as_modelled();
}

Test(storing, overlapping_copies)
{
    make_nodes();
    repeat_through_cycles(copy_a_stretch);
}

Test(storing, mf_copy_is_memmove_at_any_alignment)
{
    enum { BYTES = 40000 };
    static unsigned char expected[BYTES];
    uint64_t random = 0;
    for (int round = 0; round < SCALED(2000); round++) {
        unsigned char *object = round % 2 ? mf_alloc(BYTES) : mf_alloc_data(BYTES);
        for (size_t i = 0; i < BYTES; i++)
            expected[i] = object[i] = (unsigned char)(i % 251);
        size_t bytes = next_random(&random) % (round % 3 ? 40 : BYTES - 9000);
        size_t spread = round % 5 ? 20 : 9000;
        size_t to = next_random(&random) % spread, from = next_random(&random) % spread;
        /* Short copies of whole words have a path of their own. */
        if (round % 7 < 2) {
            bytes = next_random(&random) % 20 * sizeof(void *);
            to -= to % sizeof(void *);
        }
        memmove(expected + to, expected + from, bytes);
        if (mf_copy(object + to, object + from, bytes) != object + to ||
            memcmp(object, expected, BYTES) != 0)
            cr_assert_fail("%zu bytes from %zu to %zu", bytes, from, to);
    }
}

struct hiding {
    struct node *traced;
    uintptr_t hidden;
};
MF_TYPE(hiding_type, struct hiding, traced);

enum { OLD_SLOTS = 20000, COPIED = 64 };
static struct node **old_slots;
static struct hiding *old_pairs;

/* As a sweep or a marker may, if it rewrites the colour while the slot is being remembered. */
static void erase_remembered_bits(const void *slot)
{
    size_t granule = ((uintptr_t)slot - mf_the_heap_.base) / MF_GRANULE_;
    __atomic_fetch_and((unsigned char *)&mf_the_heap_.colours[granule], 0x0f, __ATOMIC_RELAXED);
}

/* Each copy takes a young node out of an old object, and leaves it nowhere else. */
static __attribute__((noinline)) void copy_young_out_of_old(size_t to, int way)
{
    struct node *node = new_marked();
    void *from = way == 0 ? (void *)&old_slots[0] : (void *)&old_pairs[0].hidden;
    if (way == 0) {
        /* A slot that is written often may be remembered, which leaves its value white. */
        for (int i = 0; i < 100; i++)
            node = mf_store(&old_slots[0], new_marked());
        erase_remembered_bits(from);
    } else {
        old_pairs[0].hidden = (uintptr_t)node;
    }
    mf_copy(way == 2 ? (void *)&old_pairs[to] : (void *)&old_slots[to], from, COPIED * sizeof node);
    mf_keep_alive(node);
    *(void **)from = NULL;
}

Test(storing, a_copy_out_of_an_old_object_keeps_what_is_young)
{
    old_slots = mf_alloc(OLD_SLOTS * sizeof *old_slots);
    old_pairs = mf_new_array(&hiding_type, OLD_SLOTS);
    mf_collect();
    for (int round = 1; round < 60; round++) {
        /* So many old slots take temporaries that the barrier starts to remember slots. */
        for (size_t i = 0; i < SCALED(100000); i++)
            mf_store(&old_slots[OLD_SLOTS - 1 - i % 8], new_node(0));
        copy_young_out_of_old((size_t)round * COPIED, round % 3);
        clear_stack();
    }
    churn_through_cycles(2);
    for (size_t round = 1; round < 60; round++)
        cr_assert(is_intact(round % 3 == 2 ? old_pairs[round * COPIED].traced
                                           : old_slots[round * COPIED]),
                  "round %zu", round);
}

enum { FRAME_SLOTS = 8, FRAME_STRIDE = 2 * FRAME_SLOTS };

static __attribute__((noinline)) void fill_frame_and_edges(struct node **frame)
{
    for (int i = -1; i <= FRAME_SLOTS; i++)
        mf_store(&frame[i], new_marked());
}

Test(storing, a_frame_that_becomes_the_window_and_the_slots_beside_it_keep_what_is_young)
{
    enum { FRAMES = 4 };
    old_slots = mf_alloc((FRAMES + 1) * FRAME_STRIDE * sizeof *old_slots);
    mf_collect();
    for (size_t number = 1; number <= FRAMES; number++) {
        struct node **frame = &old_slots[number * FRAME_STRIDE];
        /* Shading them all would cost so much that the barrier starts to remember slots. */
        for (size_t i = 0; !mf_is_in_window_(frame, 0) || mf_is_in_window_(old_slots, 0); i++) {
            mf_store(&frame[i % FRAME_SLOTS], new_node(0));
            if (i > 100000000)
                cr_assert_fail("frame %zu never became the window", number);
        }
        fill_frame_and_edges(frame);
        clear_stack();
        churn_through_cycles(2);
        for (int i = -1; i <= FRAME_SLOTS; i++)
            cr_assert(is_intact(frame[i]), "slot %d of frame %zu", i, number);
    }
}

static __attribute__((noinline)) void copy_young_out_of_locals(void)
{
    struct node *locals[COPIED] = {new_marked()};
    mf_copy(old_slots, locals, sizeof locals);
}

static void *copy_between_cycles(void *unused)
{
    copy_young_out_of_locals();
    return unused;
}

/* Such a stack holds young pointers however old it is. */
Test(storing, a_copy_out_of_a_stack_in_an_old_object_keeps_what_is_young)
{
    cr_assert(mf_init(&(struct mf_options){.manual = true}) == 0);
    old_slots = mf_alloc(OLD_SLOTS * sizeof *old_slots);
    void *stack = mf_alloc_aligned(2 * MIB, 64 * KIB);
    mf_collect();
    pthread_attr_t attributes;
    pthread_t thread;
    cr_assert(!pthread_attr_init(&attributes) &&
              !pthread_attr_setstack(&attributes, stack, 2 * MIB) &&
              !pthread_create(&thread, &attributes, copy_between_cycles, NULL));
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    mf_keep_alive(stack);
    for (mf_begin_cycle(MF_YOUNG_CYCLE); mf_step();)
        continue;
    cr_assert(is_intact(old_slots[0]));
}

static uintptr_t salt;

static int by_salted_key(const void *a, const void *b)
{
    uintptr_t first = *(const uintptr_t *)a * salt, second = *(const uintptr_t *)b * salt;
    return (first > second) - (first < second);
}

/* It allocates, so cycles run while elements are only in qsort's own buffer. */
static int by_node_key(const void *a, const void *b)
{
    churn(64);
    return by_salted_key(&(*(struct node *const *)a)->key, &(*(struct node *const *)b)->key);
}

static void sort_a_stretch(uint64_t *random)
{
    renew_some(random);
    salt = next_random(random) | 1;
    size_t count = next_random(random) % (salt % 3 ? 100 : SCALED(COUNT));
    size_t at = next_random(random) % (COUNT - count);
    mf_qsort(&nodes[at], count, sizeof *nodes, by_node_key);
    qsort(&model[at], count, sizeof *model, by_salted_key);
    expect_nodes_as_modelled();
}

Test(storing, sorting)
{
    make_nodes();
    repeat_through_cycles(sort_a_stretch);
}

/* Small enough to be assigned inline, and too big for that. */
struct value {
    char tag;
    union {
        double real;
        struct node *node;
    };
};
struct record {
    struct value values[9];
};
MF_TYPE(record_type, struct record, values);

enum { RECORDS = 100 };
static struct record *records;

static void assign_values(uint64_t *random)
{
    for (int i = 0; i < 100; i++) {
        struct record *a = &records[next_random(random) % RECORDS];
        struct record *b = &records[next_random(random) % RECORDS];
        mf_assign(&a->values[i % 9], (struct value){'n', .node = new_marked()});
        mf_assign(&a->values[i % 7], {'r', .real = i});
        struct record taken = *a;
        mf_assign(a, *b);
        churn(256);
        mf_assign(b, taken);
    }
    for (const struct record *record = records; record < records + RECORDS; record++)
        for (size_t i = 0; i < 9; i++)
            if (record->values[i].tag == 'n' && !is_intact(record->values[i].node))
                cr_assert_fail("a value was lost");
}

Test(storing, assigning_structs)
{
    start_with_frequent_cycles();
    mf_store(&records, mf_new_array(&record_type, RECORDS));
    repeat_through_cycles(assign_values);
}

enum { THREADS = 4, PUSHES = SCALED(50000) };
static struct node *_Atomic top;

/* A lock-free stack with no guard against ABA: the collector is that guard. Each thread pops as
 * many as it pushes, and returns the sum of their keys. */
static void *push_and_pop(void *unused)
{
    (void)unused;
    uintptr_t sum = 0;
    for (uintptr_t key = 1; key <= PUSHES; key++) {
        struct node *node = new_node(key);
        while (!mf_cas(&top, &node->left, node))
            continue;
        churn(256);
        for (int i = 0; key % 10 == 0 && i < 10; i++) {
            for (node = mf_load(&top); !mf_cas(&top, &node, node->left);)
                continue;
            sum += node->key;
        }
    }
    return (void *)sum;
}

Test(storing, a_lock_free_stack)
{
    start_with_frequent_cycles();
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        cr_assert(!pthread_create(&threads[i], NULL, push_and_pop, NULL));
    uintptr_t total = 0;
    for (int i = 0; i < THREADS; i++) {
        void *sum;
        mf_collect();
        pthread_join(threads[i], &sum);
        total += (uintptr_t)sum;
    }
    cr_assert(!top && total == (uintptr_t)THREADS * PUSHES * (PUSHES + 1) / 2);
}

static struct node *old;

static void store_by_function(struct node *node)
{
    (mf_store)(&old->left, node);
}

static void exchange_by_function(struct node *node)
{
    (mf_exchange)(&old->left, node);
}

static void swap_by_function(struct node *node)
{
    (mf_cas)(&old->left, &(void *){NULL}, node);
}

static void assign_by_function(struct node *node)
{
    (mf_assign)(old, &(struct node){.left = node}, sizeof *old);
}

static void fail_a_swap(struct node *node)
{
    mf_cas(&node, &old->left, NULL);
}

static void clear_old(void)
{
    mf_store(&old->left, NULL);
}

Test(storing, the_exported_functions_and_a_failed_swap_have_barriers)
{
    void (*const ways[])(struct node *) = {store_by_function, exchange_by_function,
                                           swap_by_function, assign_by_function, fail_a_swap};
    mf_store(&old, new_node(0));
    mf_collect();
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++)
        expect_held_until_released(ways[i], clear_old);
}

Test(storing, values_that_are_not_collected_are_stored_as_they_are)
{
    static uintptr_t global;
    const uintptr_t values[] = {1, UINTPTR_MAX, (uintptr_t)&global, (uintptr_t)&values, 0};
    for (uintptr_t *slot = &global; slot; slot = slot == &global ? mf_alloc(8) : NULL) {
        for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
            mf_store(slot, values[i]);
            cr_assert((uintptr_t)(mf_load)(slot) == values[i]);
        }
    }
}
