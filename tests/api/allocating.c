/* Memory comes zeroed, aligned and distinct at every size, is reused, and runs out gracefully. */
#include "lifetimes.h"

#include <errno.h>
#include <string.h>
#ifdef __SANITIZE_THREAD__
#include <sanitizer/common_interface_defs.h>
#endif

TestSuite(allocating, .timeout = 300);

/* Leaves the object dirty, for whoever gets its memory next. */
static void *expect_fresh(char *object, size_t bytes, size_t alignment)
{
    if (!object || (uintptr_t)object % alignment || !is_filled(object, 0, bytes))
        cr_assert_fail("%zu bytes at %p are not zeroed and aligned", bytes, (void *)object);
    if (mf_base(object + bytes - !!bytes) != mf_base(object) || mf_size(object) < bytes)
        cr_assert_fail("%zu bytes at %p are not one object", bytes, (void *)object);
    return memset(object, 0xa5, bytes);
}

Test(allocating, every_size_is_zeroed_and_aligned_also_when_reused)
{
    for (int pass = 0; pass < 2; pass++) {
        for (size_t bytes = 0; bytes <= 2100; bytes++) {
            expect_fresh(mf_alloc(bytes), bytes, 16);
            expect_fresh(mf_alloc_data(bytes), bytes, 16);
        }
        for (size_t edge = 2 * KIB; edge <= MIB; edge += (1UL << (63 - __builtin_clzl(edge))) / 8) {
            for (size_t bytes = edge - 1; bytes <= edge + 1; bytes++)
                expect_fresh(bytes % 2 ? mf_alloc(bytes) : mf_alloc_data(bytes), bytes, 16);
        }
        collect_afresh();
    }
}

Test(allocating, holes_between_survivors_are_zeroed_and_survivors_untouched)
{
    enum { KEPT = 2000 };
    uint64_t random = 1;
    for (size_t bytes = 16; bytes <= 4096; bytes = bytes * 3 / 2 + 8) {
        char **kept = mf_alloc(KEPT * sizeof *kept);
        for (int i = 0; i < SCALED(30000); i++) {
            char *object = expect_fresh(i % 2 ? mf_alloc(bytes) : mf_alloc_data(bytes), bytes, 16);
            if (next_random(&random) % 3 == 0)
                mf_store(&kept[next_random(&random) % KEPT], memset(object, 'k', bytes));
            if (i % SCALED(6000) == 0)
                mf_collect();
        }
        for (size_t i = 0; i < KEPT; i++)
            if (kept[i] && !is_filled(kept[i], 'k', bytes))
                cr_assert_fail("a survivor of %zu bytes was overwritten", bytes);
    }
}

Test(allocating, raw_objects_are_distinct_and_dirty_no_zeroed_ones)
{
    enum { KEPT = 500 };
    uint64_t random = 1;
    for (size_t bytes = 1; bytes <= 300 * KIB; bytes = bytes * 5 / 2 + 8) {
        char **kept = mf_alloc(KEPT * sizeof *kept);
        size_t count = 32 * MIB / (bytes + 2 * KIB);
        for (size_t i = 0; i < count; i++) {
            char *object = i % 2 ? mf_alloc_raw(bytes) : (mf_alloc_raw)(bytes);
            if (mf_base(object + bytes - 1) != object || (uintptr_t)object % 16)
                cr_assert_fail("%zu bytes at %p are not one object", bytes, (void *)object);
            memset(object, 'x', bytes);
            if (next_random(&random) % 3 == 0)
                mf_store(&kept[next_random(&random) % KEPT], memset(object, 'k', bytes));
            if (i % (count / 3) == 0)
                mf_collect();
            if (i % 16 == 0)
                expect_fresh(mf_alloc_data(bytes), bytes, 16);
        }
        for (size_t i = 0; i < KEPT; i++)
            if (kept[i] && !is_filled(kept[i], 'k', bytes))
                cr_assert_fail("a survivor of %zu bytes was overwritten", bytes);
    }
}

Test(allocating, a_raw_object_keeps_nothing_alive)
{
    void **raw = mf_alloc_raw(1000 * sizeof *raw);
    for (size_t i = 0; i < 1000; i++)
        raw[i] = mf_alloc_data(4 * KIB);
    mf_collect();
    struct mf_stats stats;
    mf_stats(&stats);
    cr_assert_lt(stats.live_bytes, MIB);
    mf_keep_alive(raw);
}

Test(allocating, empty_objects_are_distinct)
{
    void *objects[] = {mf_alloc(0), mf_alloc(0), mf_alloc_data(0), mf_new_array(&node_type, 0)};
    for (size_t i = 0; i < 4; i++)
        for (size_t j = 0; j < i; j++)
            cr_assert(objects[i] && objects[j] && objects[i] != objects[j]);
}

struct line {
    _Alignas(64) struct node *node;
};
MF_TYPE(line_type, struct line, node);
struct page {
    _Alignas(4096) char text[5000];
};
MF_TYPE(page_type, struct page);

Test(allocating, types_get_the_alignment_that_they_ask_for)
{
    for (size_t count = 1; count < 100; count++) {
        expect_fresh((char *)mf_new(&line_type), sizeof(struct line), 64);
        expect_fresh((char *)mf_new_array(&line_type, count), count * sizeof(struct line), 64);
        expect_fresh((char *)mf_new_array(&page_type, count), count * sizeof(struct page), 4096);
    }
}

struct aligned_text {
    _Alignas(64) struct node *node;
    char text[];
};
MF_FLEX_TYPE(aligned_text_type, struct aligned_text, text, node);

Test(allocating, mf_realloc_keeps_the_alignment_of_a_type)
{
    for (size_t bytes = 0; bytes < 2000; bytes++)
        expect_fresh(mf_realloc(mf_new_flex(&aligned_text_type, 300), bytes), bytes, 64);
}

Test(allocating, any_power_of_two_is_an_alignment)
{
    for (size_t alignment = 1; alignment <= 2 * MIB; alignment *= 2) {
        for (size_t bytes = 0; bytes < 300 * KIB; bytes = bytes * 7 + 1) {
            expect_fresh(mf_alloc_aligned(bytes, alignment), bytes, alignment);
            expect_fresh(mf_alloc_data_aligned(bytes, alignment), bytes, alignment);
        }
    }
    cr_assert(!mf_alloc_aligned(8, 0) && errno == EINVAL);
    errno = 0;
    cr_assert(!mf_alloc_data_aligned(8, 48) && errno == EINVAL);
}

Test(allocating, mf_strdup_copies)
{
    static char long_text[200 * KIB];
    memset(long_text, 'x', sizeof long_text - 1);
    const char *texts[] = {"", "fifteen letters", "sixteen letters.", long_text};
    for (size_t i = 0; i < 4; i++) {
        char *copy = mf_strdup(texts[i]);
        cr_assert(mf_base(copy) == copy && strcmp(copy, texts[i]) == 0);
    }
}

Test(allocating, what_is_not_collected_has_no_base_or_size)
{
    int local = 0;
    cr_assert(!mf_base(&local) && !mf_base(NULL), "before the collector has started");
    cr_assert(mf_alloc(1));
    cr_assert(!mf_base(&local) && !mf_size(&local) && !mf_size(NULL) && !mf_base((void *)-1));
}

/* ThreadSanitizer names a race's functions to learn whether it is suppressed. The first time, it
 * looks for files of debug information, and those that are missing set errno. */
static void load_sanitizer_symbols(void)
{
#ifdef __SANITIZE_THREAD__
    char name[64];
    __sanitizer_symbolize_pc(__builtin_return_address(0), "%f", name, sizeof name);
#endif
}

Test(allocating, success_leaves_errno_alone)
{
    load_sanitizer_symbols();
    errno = EDOM;
    churn_through_cycles(2);
    mf_alloc(4 * MIB);
    mf_collect();
    int error = errno;
    cr_assert(error == EDOM, "%s", strerror(error));
}

#define EXPECT_NO_MEMORY(call)                                                                     \
    do {                                                                                           \
        errno = 0;                                                                                 \
        bool refused = !(call) && errno == ENOMEM;                                                 \
        cr_expect(refused, #call);                                                                 \
    } while (0)

struct vector {
    size_t count;
    struct node *nodes[];
};
MF_FLEX_TYPE(vector_type, struct vector, nodes, nodes[0]);

Test(allocating, impossible_sizes_give_enomem)
{
    struct node *node = new_marked();
    char *large = mf_alloc(MIB);
    const size_t sizes[] = {SIZE_MAX, SIZE_MAX - 14, SIZE_MAX - 40000, SIZE_MAX / 2 + 1, 1UL << 48};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        EXPECT_NO_MEMORY(mf_alloc(sizes[i]));
        EXPECT_NO_MEMORY(mf_alloc_data(sizes[i]));
        EXPECT_NO_MEMORY(mf_alloc_aligned(sizes[i], 64));
        EXPECT_NO_MEMORY(mf_alloc_aligned(sizes[i], MIB));
        EXPECT_NO_MEMORY(mf_new_array(&node_type, sizes[i]));
        EXPECT_NO_MEMORY(mf_new_flex(&vector_type, sizes[i]));
        EXPECT_NO_MEMORY(mf_realloc(node, sizes[i]));
        EXPECT_NO_MEMORY(mf_realloc(large, sizes[i]));
    }
    EXPECT_NO_MEMORY(mf_new_array(&node_type, SIZE_MAX / sizeof *node + 2));
    EXPECT_NO_MEMORY(mf_alloc_aligned(1, SIZE_MAX / 2 + 1));
    cr_assert(is_intact(node) && mf_alloc(100));
}

enum { LIMIT = 8 * MIB };
static _Atomic size_t refused_bytes;

static void note_refusal(size_t bytes)
{
    refused_bytes = bytes;
}

/* Returns how many bytes fitted, or 0 if the failure was not ENOMEM. */
static void *fill_heap(void *size)
{
    size_t filled = 0;
    void **list = NULL;
    for (void **link; (link = mf_alloc((size_t)size)); list = link) {
        mf_store(link, list);
        filled += (size_t)size;
    }
    /* The next thread gets this stack, where one stale word would keep the whole list. */
    while (list)
        list = mf_exchange(list, NULL);
    return (void *)(errno == ENOMEM ? filled : 0);
}

Test(allocating, a_full_heap_gives_enomem_and_the_program_goes_on)
{
    cr_assert(
        !mf_init(&(struct mf_options){.heap_limit = LIMIT, .on_out_of_memory = note_refusal}));
    const size_t sizes[] = {256 * KIB, 64, 8 * KIB, 512, 256 * KIB};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        size_t filled = (size_t)on_another_thread(fill_heap, (void *)sizes[i]);
        cr_assert(filled > LIMIT / 4 * 3 && filled <= LIMIT, "%zu in %zus", filled, sizes[i]);
        cr_assert(refused_bytes == sizes[i]);
        cr_assert(read_stats().resident_bytes <= LIMIT);
    }
}

static void *allocate_garbage(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    for (size_t total = 0, bytes; total < SCALED(12 * LIMIT); total += bytes) {
        bytes = next_random(&random) % ((size_t)64 << next_random(&random) % 13);
        if (!mf_alloc(bytes))
            return NULL;
    }
    return seed;
}

Test(allocating, garbage_of_all_sizes_never_fills_the_heap)
{
    cr_assert(!mf_init(&(struct mf_options){.heap_limit = 2 * LIMIT}));
    pthread_t threads[4];
    for (uintptr_t i = 0; i < 4; i++)
        cr_assert(!pthread_create(&threads[i], NULL, allocate_garbage, (void *)(i + 1)));
    for (int i = 0; i < 4; i++) {
        void *succeeded;
        pthread_join(threads[i], &succeeded);
        cr_assert(succeeded);
    }
    cr_assert(read_stats().allocated_bytes > 2 * LIMIT);
}

Test(allocating, realloc_keeps_the_head_and_zeroes_the_tail)
{
    const size_t sizes[] = {0,    1,    15,    16,        17,        100,           112,
                            4000, 4096, 60000, 128 * KIB, 140 * KIB, 140 * KIB + 3, MIB};
    enum { COUNT = sizeof sizes / sizeof *sizes };
    for (size_t i = 0; i < COUNT * COUNT; i++) {
        size_t first = sizes[i / COUNT], second = sizes[i % COUNT];
        size_t kept = first < second ? first : second;
        char *old = memset(i % 2 ? mf_alloc(first) : mf_alloc_data(first), 'a', first);
        char *resized = mf_realloc(old, second);
        cr_assert(resized && is_filled(resized, 'a', kept) &&
                      is_filled(resized + kept, 0, second - kept) && is_filled(old, 'a', first),
                  "from %zu to %zu", first, second);
        char *again = mf_realloc(resized, first + 9);
        cr_assert(is_filled(again, 'a', kept) && is_filled(again + kept, 0, first + 9 - kept),
                  "from %zu to %zu and back", first, second);
    }
    expect_fresh(mf_realloc(NULL, 40), 40, 16);
}

Test(allocating, growing_by_small_steps_copies_a_linear_amount)
{
    enum { STEP = 24, FINAL = SCALED(200000) * STEP };
    char *text = NULL;
    size_t copied = 0;
    for (size_t bytes = 0; bytes < FINAL; bytes += STEP) {
        char *grown = mf_realloc(text, bytes + STEP);
        copied += grown != text ? bytes : 0;
        text = grown;
        if (!is_filled(text + bytes, 0, STEP))
            cr_assert_fail("the tail after %zu bytes is not zero", bytes);
        memset(text + bytes, 'x', STEP);
    }
    cr_assert(is_filled(text, 'x', FINAL));
    cr_assert(copied < 10 * (size_t)FINAL, "%zu bytes copied", copied);
}

Test(allocating, shrinking_by_small_steps_seldom_copies_a_big_object)
{
    size_t bytes = 4 * MIB, copied = 0;
    char *text = memset(mf_alloc_data(bytes), 'x', bytes);
    while ((bytes -= 24) > 32 * KIB) {
        char *shrunk = mf_realloc(text, bytes);
        copied += shrunk != text ? bytes : 0;
        text = shrunk;
    }
    cr_assert(is_filled(text, 'x', bytes) && mf_size(text) < 33 * KIB);
    cr_assert(copied < 8 * MIB, "%zu bytes copied", copied);
}

Test(allocating, the_old_pointer_keeps_what_a_shrunk_array_held)
{
    enum { COUNT = 20000 };
    struct node **nodes = mf_alloc(COUNT * sizeof *nodes);
    for (size_t i = 0; i < COUNT; i++)
        mf_store(&nodes[i], new_marked());
    cr_assert(mf_realloc(nodes, COUNT * 3 / 4 * sizeof *nodes) == nodes);
    run_both_kinds_of_cycle();
    for (size_t i = 0; i < COUNT; i++)
        if (!is_intact(nodes[i]))
            cr_assert_fail("element %zu was lost", i);
}

/* The array grows into blocks that held young objects a moment ago. */
Test(allocating, an_old_array_that_grows_in_place_keeps_young_elements)
{
    enum { STEP = 40 * KIB / sizeof(void *), STEPS = 60 };
    struct node **nodes = mf_realloc(mf_alloc(8), 4 * STEP * sizeof *nodes);
    size_t in_place = 0;
    for (size_t step = 4; step < STEPS; step++) {
        mf_store(&nodes[0], new_marked());
        churn(SCALED(2 * MIB));
        struct node **grown = mf_realloc(nodes, (step + 1) * STEP * sizeof *nodes);
        in_place += grown == nodes;
        nodes = grown;
        mf_store(&nodes[(step + 1) * STEP - 1], new_marked());
    }
    churn_through_cycles(2);
    for (size_t step = 4; step < STEPS; step++)
        cr_assert(is_intact(nodes[(step + 1) * STEP - 1]), "step %zu", step);
    cr_assert(in_place > STEPS / 2);
}

Test(allocating, a_growing_array_keeps_its_elements_through_cycles)
{
    enum { COUNT = 20000 };
    struct node *nodes = mf_new(&node_type);
    for (size_t i = 0; i < COUNT; i++) {
        nodes = mf_realloc(nodes, (i + 1) * sizeof *nodes);
        mf_store(&nodes[i].right, new_marked());
        churn(SCALED(2000));
    }
    run_both_kinds_of_cycle();
    for (size_t i = 0; i < COUNT; i++)
        if (!is_intact(nodes[i].right))
            cr_assert_fail("element %zu was lost", i);
}
