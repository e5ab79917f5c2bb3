/* Tagged and NaN-boxed pointers, flexible arrays, alignment, mf_base and mf_size. */
#include "helpers.h"

#include <errno.h>
#include <string.h>

TestSuite(values, .timeout = 300);

#define ADDRESS_BITS UINT64_C(0x0000ffffffffffff)
#define BOX UINT64_C(0xfffc000000000000)

enum { SLOTS = 64 };

struct cell {
    uintptr_t first, second;
};
MF_TYPE(cell_type, struct cell, first, second);

static uintptr_t tag;
static uintptr_t global;
static __thread uintptr_t local;
static struct cell *cells;

TEST_HELPER uintptr_t new_tagged(uintptr_t key)
{
    return (uintptr_t)new_pair(key) | tag;
}

static bool is_tagged_pair(uintptr_t word, uintptr_t key)
{
    return (word & tag) == tag && is_pair((struct node *)(word & ~tag), key);
}

/* The holders are old, so only the barrier tells a young cycle of these. */
static uintptr_t *wide;

static void *store_in_every_way(void *unused)
{
    mf_store(&cells[0].first, new_tagged(0));
    mf_exchange(&cells[1].first, new_tagged(1));
    mf_cas(&cells[2].first, &(uintptr_t){0}, new_tagged(2));
    mf_assign(&cells[3], (struct cell){new_tagged(3), 0});
    mf_copy(&cells[4], &(struct cell){new_tagged(4), 0}, sizeof(struct cell));
    mf_store(&global, new_tagged(5));
    mf_store(&wide, mf_alloc(12 * sizeof *wide));
    mf_store(&wide[9], new_tagged(8));
    return unused;
}

static void keep_everywhere(uintptr_t bits, uintptr_t mask)
{
    tag = bits;
    cr_assert(mf_init(&(struct mf_options){.pointer_mask = mask, .manual = true}) == 0);
    mf_store(&cells, mf_new_array(&cell_type, 5));
    mf_collect();
    elsewhere(store_in_every_way);
    volatile uintptr_t on_stack = new_tagged(6);
    local = new_tagged(7);
    struct mf_weak *weak = mf_weak_new((void *)global);
    for (int full = 0; full < 2; full++) {
        clear_stack();
        full ? mf_collect() : young_cycle();
        churn(1 << 16);
        for (uintptr_t i = 0; i < 5; i++)
            cr_assert(is_tagged_pair(cells[i].first, i), "way %d", (int)i);
        cr_assert(is_tagged_pair(global, 5) && is_tagged_pair(on_stack, 6));
        cr_assert(is_tagged_pair(local, 7) && mf_weak_get(weak) == (void *)global);
        cr_assert(is_tagged_pair(wide[9], 8) && mf_verify() == 0);
    }
}

Test(values, low_tags_need_no_setting)
{
    keep_everywhere(7, 0);
}

Test(values, nan_boxes_are_pointers_under_a_mask)
{
    keep_everywhere(BOX, ADDRESS_BITS);
}

Test(values, a_mask_may_drop_low_bits_too)
{
    keep_everywhere(BOX | 15, ADDRESS_BITS & ~UINT64_C(15));
}

static void *shuffle_boxes(void *seed)
{
    uint64_t random = (uintptr_t)seed;
    struct mf_weak_map *map = mf_weak_map_new();
    for (size_t step = 0; race_goes_on(step); step++) {
        size_t slot = next_random(&random) % SLOTS;
        volatile uintptr_t taken = mf_exchange(&cells[slot].first, new_tagged(slot));
        mf_weak_map_put(map, (void *)taken, (void *)new_tagged(slot));
        churn(2048);
        check(!taken || (is_tagged_pair(taken, slot) &&
                         is_tagged_pair((uintptr_t)mf_weak_map_get(map, (void *)taken), slot)));
    }
    return NULL;
}

Test(values, threads_race_with_nan_boxes)
{
    tag = BOX;
    cr_assert(mf_init(&(struct mf_options){.pointer_mask = ADDRESS_BITS & ~UINT64_C(7)}) == 0);
    mf_store(&cells, mf_new_array(&cell_type, SLOTS));
    race(shuffle_boxes, SCALED(200), false);
}

struct table {
    uintptr_t hidden;
    struct node *name;
    size_t count;
    struct {
        uintptr_t hash;
        struct node *key;
        uintptr_t more;
    } rows[];
};
MF_FLEX_TYPE(table_type, struct table, rows, name, rows[0].key);

static const size_t row_counts[] = {0, 1, 7, 21, 500, 20000};
static struct table *tables[6];

static void *fill_tables(void *unused)
{
    for (size_t t = 0; t < 6; t++) {
        struct table *table = mf_new_flex(&table_type, row_counts[t]);
        table->hidden = (uintptr_t)new_node(0);
        mf_store(&table->name, new_pair(t));
        for (size_t i = 0; i < row_counts[t]; i++) {
            table->rows[i].hash = table->rows[i].more = (uintptr_t)new_node(0);
            mf_store(&table->rows[i].key, new_pair(i));
        }
        /* Half of them grow, and keep their layout. */
        mf_store(&tables[t], t % 2 ? table : mf_realloc(table, 2 * mf_size(table)));
    }
    return unused;
}

Test(values, a_flexible_array_is_traced_precisely)
{
    elsewhere(fill_tables);
    mf_collect();
    for (size_t t = 0; t < 6; t++) {
        const struct table *table = tables[t];
        cr_assert(is_pair(table->name, t) && !mf_base((void *)table->hidden));
        for (size_t i = 0; i < row_counts[t]; i++) {
            cr_assert(is_pair(table->rows[i].key, i), "row %zu of table %zu", i, t);
            cr_assert(!mf_base((void *)table->rows[i].hash), "row %zu of table %zu", i, t);
        }
    }
    cr_assert(!mf_new_flex(&table_type, SIZE_MAX / 8) && errno == ENOMEM);
}

Test(values, any_alignment_is_met_at_any_size)
{
    for (size_t alignment = 1; alignment <= 1 << 21; alignment *= 2) {
        for (size_t bytes = 0; bytes < 400000; bytes = bytes * 3 + 8) {
            char *data = mf_alloc_data_aligned(bytes, alignment);
            struct node **any = mf_alloc_aligned(bytes, alignment);
            cr_assert(((uintptr_t)data | (uintptr_t)any) % alignment == 0);
            cr_assert(data + bytes <= (char *)mf_base(data) + mf_size(data));
            cr_assert(!bytes || (!data[0] && !data[bytes - 1]));
            memset(data, 1, bytes);
        }
    }
    cr_assert(!mf_alloc_aligned(8, 24) && errno == EINVAL);
    cr_assert(!mf_alloc_aligned(SIZE_MAX - 64, 1 << 20) && errno == ENOMEM);
}

struct line {
    _Alignas(128) struct node *node;
    char rest[200];
};
MF_TYPE(line_type, struct line, node);

struct vector {
    size_t count;
    _Alignas(64) double items[];
};
MF_FLEX_TYPE(vector_type, struct vector, items);

Test(values, a_type_gets_the_alignment_that_it_asks)
{
    for (size_t i = 1; i < 2000; i++) {
        cr_assert((uintptr_t)mf_new(&line_type) % 128 == 0);
        cr_assert((uintptr_t)mf_new_array(&line_type, i % 700) % 128 == 0);
        cr_assert((uintptr_t)mf_new_flex(&vector_type, i) % 64 == 0);
    }
}

Test(values, base_and_size_work_from_any_byte)
{
    for (size_t bytes = 1; bytes < 3000000; bytes += bytes / 3 + 1) {
        char *objects[] = {mf_alloc(bytes), mf_alloc_data(bytes)};
        for (size_t i = 0; i < 2; i++) {
            size_t size = mf_size(objects[i]);
            cr_assert(size >= bytes && size <= bytes + bytes / 4 + 16);
            for (size_t at = 0; at < size; at += size / 7 + 1)
                cr_assert(mf_base(objects[i] + at) == objects[i] &&
                          mf_size(objects[i] + at) == size);
            cr_assert(mf_base(objects[i] + size - 1) == objects[i]);
        }
    }
    cr_assert(!mf_base(NULL) && !mf_base(&global) && mf_size(&global) == 0);
}
