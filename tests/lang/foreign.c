/* What a caller with no preprocessor has: exported functions, and types made at run time. */
#include "helpers.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

TestSuite(foreign, .timeout = 120);

enum { WORDS = 70, ELEMENTS = 300 };

static const struct mf_type *type;
static void **object;

/* Every third word is a pointer, from word 1. */
static const struct mf_type *make_type(size_t head_words, size_t element_words)
{
    size_t offsets[WORDS], count = 0;
    for (size_t word = 1; word < head_words + element_words; word += 3)
        offsets[count++] = word * 8;
    return element_words
               ? mf_flex_type_new("made", head_words * 8, element_words * 8, offsets, count)
               : mf_type_new("made", head_words * 8, offsets, count);
}

static size_t words;

static void *fill(void *unused)
{
    for (size_t word = 0; word < words; word++) {
        if (word % 3 == 1)
            (mf_store)(&object[word], new_pair(word));
        else
            object[word] = new_node(0);
    }
    return unused;
}

static void expect_precise(void *made, size_t count)
{
    (mf_store)(&object, made);
    words = count;
    elsewhere(fill);
    mf_collect();
    for (size_t word = 0; word < words; word++)
        cr_assert(word % 3 == 1 ? is_pair((mf_load)(&object[word]), word) : !mf_base(object[word]));
}

Test(foreign, a_type_made_at_run_time_is_precise)
{
    expect_precise((mf_new)(make_type(3, 0)), 3);
    expect_precise((mf_new)(make_type(WORDS, 0)), WORDS);
    expect_precise((mf_new_array)(make_type(6, 0), ELEMENTS), 6 * ELEMENTS);
    expect_precise((mf_new_flex)(make_type(2, 3), ELEMENTS), 2 + 3 * ELEMENTS);
    expect_precise((mf_new_flex)(make_type(0, 3), 5), 15);
}

Test(foreign, such_a_type_works_in_the_macros_too)
{
    type = make_type(3, 0);
    for (int i = 0; i < 10000; i++)
        cr_assert(mf_size(mf_new(type)) == 32);
}

Test(foreign, thousands_of_types_work)
{
    void **kept = mf_alloc(3000 * sizeof *kept);
    for (size_t i = 0; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof name, "type %zu", i);
        size_t offset = i % 60 * 8;
        void **made = (mf_new)(mf_type_new(name, offset + 8 + i / 60 * 8, &offset, 1));
        mf_store(&made[i % 60], new_pair(i));
        mf_store(&kept[i], made);
    }
    mf_collect();
    for (size_t i = 0; i < 3000; i++)
        cr_assert(is_pair(((void **)kept[i])[i % 60], i));
}

Test(foreign, a_type_that_makes_no_sense_is_refused)
{
    close(STDERR_FILENO);
    cr_assert(!mf_type_new("misaligned", 16, (size_t[]){4}, 1) && errno == EINVAL);
    cr_assert(!mf_type_new("outside", 16, (size_t[]){16}, 1));
    cr_assert(!mf_type_new("empty", 0, NULL, 0) && !mf_type_new(NULL, 8, NULL, 0));
    cr_assert(!mf_type_new("no offsets", 16, NULL, 1));
    cr_assert(!mf_flex_type_new("no element", 8, 0, NULL, 0));
}

static void *store_through_functions(void *unused)
{
    void *expected = NULL;
    (mf_store)(&object[0], new_pair(0));
    check(!(mf_exchange)(&object[1], new_pair(1)));
    check((mf_cas)(&object[2], &expected, new_pair(2)));
    check(!(mf_cas)(&object[2], &expected, NULL) && expected == object[2]);
    (mf_assign)(&object[3], &(void *){new_pair(3)}, sizeof(void *));

    char *text = memcpy((mf_alloc_data)(8), "12rest", 7);
    check(strtol(text, (char **)&object[4], 10) == 12);
    mf_written(&object[4], sizeof(void *));
    (mf_keep_alive)(text);
    return unused;
}

Test(foreign, the_functions_and_mf_written_do_the_barriers_work)
{
    go_manual();
    (mf_store)(&object, (mf_alloc)(5 * sizeof *object));
    mf_collect();
    elsewhere(store_through_functions);
    young_cycle();
    for (uintptr_t i = 0; i < 4; i++)
        cr_assert(is_pair(object[i], i));
    cr_assert(mf_base(object[4]) && strcmp(object[4], "rest") == 0 && !race_faults);
}
