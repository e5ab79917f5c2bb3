/* Exactly the words that a type names are traced, whatever its shape and however it is resized. */
#include "lifetimes.h"

#include <errno.h>
#include <string.h>

TestSuite(layouts, .timeout = 300);

/* One letter for each word of the head and of an element: p for a traced one, - for the others. */
struct shape {
    void *(*make)(size_t count);
    const char *head, *element;
    size_t count;
};

static uintptr_t *subject;

static size_t words_of(const struct shape *shape)
{
    return strlen(shape->head) + shape->count * strlen(shape->element);
}

static bool is_traced(const struct shape *shape, size_t word)
{
    size_t head = strlen(shape->head);
    return (word < head ? shape->head[word]
                        : shape->element[(word - head) % strlen(shape->element)]) == 'p';
}

static void *fill_every_word(void *argument)
{
    const struct shape *shape = argument;
    mf_store(&subject, shape->make(shape->count));
    for (size_t word = 0; word < words_of(shape); word++) {
        if (is_traced(shape, word))
            mf_store(&subject[word], (uintptr_t)new_marked());
        else
            subject[word] = (uintptr_t)new_marked();
    }
    return NULL;
}

TEST_HELPER void expect_traced_exactly(const struct shape *shape)
{
    for (size_t word = 0; word < words_of(shape); word++)
        if (is_intact((struct node *)subject[word]) != is_traced(shape, word))
            cr_assert_fail("word %zu of %s and %zu of %s", word, shape->head, shape->count,
                           shape->element);
}

/* The counts cross the sizes at which cells lose their masks, are sliced, and become large. */
static void check_shape(void *(*make)(size_t), const char *head, const char *element)
{
    const size_t words[] = {1, 7, 63, 70, 300, 5000, 20000};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++) {
        struct shape shape = {make, head, element, (words[i] - 1) / strlen(element) + 1};
        on_another_thread(fill_every_word, &shape);
        collect_afresh();
        expect_traced_exactly(&shape);
    }
}

static void *make_any(size_t count)
{
    return mf_alloc(count * sizeof(void *));
}

static void *make_data(size_t count)
{
    return mf_alloc_data(count * sizeof(void *));
}

static void *make_nodes(size_t count)
{
    return mf_new_array(&node_type, count);
}

Test(layouts, untyped_objects_and_arrays)
{
    check_shape(make_any, "", "p");
    check_shape(make_data, "", "-");
    check_shape(make_nodes, "", "pp-");
}

struct mixed {
    int small[2];
    void *array[3];
    double real;
    union {
        long number;
        void *pair[2];
    } either;
    struct node whole, part;
    struct {
        int tag;
        void *pointer;
    } tagged;
};
MF_TYPE(mixed_type, struct mixed, array, either, whole, part.right, tagged);

static void *make_mixed(size_t count)
{
    return count == 1 ? mf_new(&mixed_type) : mf_new_array(&mixed_type, count);
}

Test(layouts, a_field_is_traced_over_its_whole_size)
{
    check_shape(make_mixed, "", "-ppp-ppppp-p-pp");
}

enum { GAP = 2500 };
struct big {
    void *first;
    uintptr_t gap[GAP];
    void *last[2];
};
MF_TYPE(big_type, struct big, first, last);

static void *make_big(size_t count)
{
    return count == 1 ? mf_new(&big_type) : mf_new_array(&big_type, count);
}

Test(layouts, a_big_type)
{
    static char element[GAP + 4];
    memset(element, '-', GAP + 3);
    element[0] = element[GAP + 1] = element[GAP + 2] = 'p';
    check_shape(make_big, "", element);
}

struct table {
    size_t count;
    void *owner;
    uintptr_t flags;
    struct node rows[];
};
MF_FLEX_TYPE(table_type, struct table, rows, owner, rows[0].right);

static void *make_table(size_t count)
{
    return mf_new_flex(&table_type, count);
}

static void *make_at_run_time(size_t count)
{
    return mf_new_array(mf_type_new("made", 40, (size_t[]){32, 8}, 2), count);
}

static void *make_flex_at_run_time(size_t count)
{
    return mf_new_flex(mf_flex_type_new("made", 8, 16, (size_t[]){0, 16}, 2), count);
}

Test(layouts, flexible_types_and_those_made_at_run_time)
{
    check_shape(make_table, "-p-", "-p-");
    check_shape(make_at_run_time, "", "-p--p");
    check_shape(make_flex_at_run_time, "p", "-p");
}

static void *grow_data(size_t count)
{
    return mf_realloc(make_data(1), count * sizeof(void *));
}

static void *shrink_nodes(size_t count)
{
    return mf_realloc(make_nodes(2 * count), count * sizeof(struct node));
}

static void *grow_table(size_t count)
{
    return mf_realloc(make_table(0), sizeof(struct table) + count * sizeof(struct node));
}

Test(layouts, realloc_keeps_the_kind)
{
    check_shape(grow_data, "", "-");
    check_shape(shrink_nodes, "", "pp-");
    check_shape(grow_table, "-p-", "-p-");
}

static const struct mf_type *current_type;

static void *make_current(size_t count)
{
    return mf_new_array(current_type, count);
}

Test(layouts, types_of_one_name_and_size_stay_apart)
{
    for (unsigned bits = 0; bits < 512; bits++) {
        char element[10] = "---------";
        size_t offsets[9], count = 0;
        for (size_t word = 0; word < 9; word++) {
            if (bits >> word & 1) {
                element[word] = 'p';
                offsets[count++] = word * sizeof(void *);
            }
        }
        current_type = mf_type_new("same", 9 * sizeof(void *), offsets, count);
        struct shape shape = {make_current, "", element, 1};
        if (bits % 13) {
            make_current(1);
            continue;
        }
        on_another_thread(fill_every_word, &shape);
        collect_afresh();
        expect_traced_exactly(&shape);
    }
}
