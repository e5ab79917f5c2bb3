/* What the macros must accept, and what they must then do. It is built as C and as C++. */
#include <mayfly.h>

#include <stdio.h>
#include <stdlib.h>

#ifdef __cplusplus
#include <atomic>
#define ATOMIC(T) std::atomic<T>
#define LITERAL(T) ::T
#else
#define ATOMIC(T) _Atomic(T)
#define LITERAL(T) (struct T)
#endif

#define CHECK(...) check(__VA_ARGS__, __LINE__)

static void check(bool holds, int line)
{
    if (!holds) {
        fprintf(stderr, "accepted.c:%d: this does not hold\n", line);
        exit(EXIT_FAILURE);
    }
}

struct pair {
    struct pair *next;
    const char *name;
};
MF_TYPE(pair_type, struct pair, next, name);

struct point {
    double x, y;
};
MF_TYPE(point_type, struct point);

struct slots {
    ATOMIC(struct pair *) atomic;
    struct pair *volatile changing;
    const struct pair *to_constant;
    void *untyped;
    void (*function)(bool, int);
    uintptr_t word;
    struct pair embedded, array[2];
    volatile struct pair changing_pair;
};
MF_TYPE(slots_type, struct slots, atomic, changing, to_constant, untyped, word, embedded.next,
        array);

static void every_kind_of_slot(void)
{
    struct slots *slots = mf_new(&slots_type);
    struct pair *pair = mf_new(&pair_type);
    CHECK(mf_store(&slots->atomic, pair) == pair && mf_load(&slots->atomic) == pair);
    CHECK(mf_store(&slots->changing, pair) == pair && mf_load(&slots->changing) == pair);
    CHECK(mf_store(&slots->to_constant, pair) == pair && slots->to_constant == pair);
    CHECK(mf_store(&slots->untyped, pair) == pair && slots->untyped == pair);
    CHECK(mf_store(&slots->function, check) == check && mf_load(&slots->function) == check);
    CHECK(mf_store(&slots->word, 7) == 7 && mf_exchange(&slots->word, 8) == 7);
    CHECK(mf_store(&pair->name, "text")[1] == 'e');

    const struct slots *read_only = slots;
    CHECK(mf_load(&read_only->changing) == pair);

    struct pair *expected = NULL;
    CHECK(!mf_cas(&slots->atomic, &expected, NULL) && expected == pair);
    CHECK(mf_cas(&slots->atomic, &expected, 0) && !mf_load(&slots->atomic));
    CHECK(mf_cas(&slots->changing, &expected, NULL) && !slots->changing);
    CHECK(mf_exchange(&slots->to_constant, NULL) == pair);
    CHECK(!mf_store(&slots->untyped, 0) && !mf_store(&slots->function, NULL));
}

static void results_may_be_ignored_or_nested(void)
{
    struct pair *pair = mf_new(&pair_type), *expected = NULL;
    mf_new(&point_type);
    mf_store(&pair->next, pair);
    mf_exchange(&pair->next, NULL);
    mf_cas(&pair->next, &expected, mf_new(&pair_type));
    mf_store(&mf_load(&pair->next)->next, mf_store(&pair->next->next, pair));
    CHECK(mf_load(&mf_load(&pair->next)->next) == pair);
    CHECK(mf_new_array(&point_type, 3)[2].y < 1);
    mf_keep_alive(pair);
}

static void whole_values(void)
{
    struct slots *slots = mf_new(&slots_type);
    struct pair *pair = mf_new(&pair_type);
    const struct pair constant = {pair, "a"};
    mf_assign(&slots->embedded, constant);
    CHECK(slots->embedded.next == pair && *slots->embedded.name == 'a');
    mf_assign(&slots->array[0], LITERAL(pair){pair, "b"});
    mf_assign(&slots->array[1], {NULL, "c"});
    CHECK(*slots->array[0].name == 'b' && *slots->array[1].name == 'c');
    mf_assign(&slots->changing_pair, slots->array[0]);
    CHECK(slots->changing_pair.next == pair);
    mf_assign(&slots->embedded, {slots->array, slots->embedded.next ? "old" : "new"});
    CHECK(slots->embedded.next == slots->array && *slots->embedded.name == 'o');
    pair->next ? (void)0 : mf_assign(&pair->next, pair);
    CHECK(pair->next == pair);
}

static void arguments_are_evaluated_once(void)
{
    struct pair *pairs = mf_new_array(&pair_type, 8);
    struct pair *expected[2] = {NULL, NULL};
    size_t slot = 0, value = 0, other = 0;
    /* NOLINTBEGIN(bugprone-macro-repeated-side-effects): the repeats are not evaluated */
    mf_store(&pairs[slot++].next, &pairs[value++]);
    mf_exchange(&pairs[slot++].next, &pairs[value++]);
    mf_cas(&pairs[slot++].next, &expected[other++], &pairs[value++]);
    mf_assign(&pairs[slot++], pairs[value++]);
    CHECK(!mf_load(&pairs[slot++].next));
    mf_keep_alive(&pairs[value++]);
    CHECK(slot == 5 && value == 5 && other == 1);

    size_t bytes = 1, type = 0;
    CHECK(mf_alloc_raw(1) && mf_alloc(bytes++) && mf_alloc_data(bytes++) &&
          mf_new(&pair_type + type++));
    CHECK(mf_new_array(&pair_type + --type, bytes++) && bytes == 4 && type == 0);
    /* NOLINTEND(bugprone-macro-repeated-side-effects) */
}

static void types_made_at_run_time(void)
{
    static const size_t offsets[] = {0};
    const struct mf_type *type = mf_type_new("made", 48, offsets, 1);
    CHECK(mf_size(mf_new(type)) == 48 && mf_size(mf_new_array(type, 2)) == 96);
    CHECK(mf_size((mf_new)(MF_TYPE_OF(&pair_type))) == sizeof(struct pair));
}

#ifndef __cplusplus
struct table {
    size_t count;
    struct pair rows[];
};
MF_FLEX_TYPE(table_type, struct table, rows, rows[0].next);

static void what_only_c_has(void)
{
    struct table *table = mf_new_flex(&table_type, 2);
    struct pair *restrict first = table->rows;
    mf_store(&first, &table->rows[0]);
    mf_store(&first->next, &(struct pair){NULL, "lasts"});
    mf_assign(&table->rows[1], {.next = &(struct pair){NULL, "too"}});
    mf_collect();
    CHECK(*first->next->name == 'l' && *table->rows[1].next->name == 't' && !table->rows[1].name);
}
#endif

int main(void)
{
    every_kind_of_slot();
    results_may_be_ignored_or_nested();
    whole_values();
    arguments_are_evaluated_once();
    types_made_at_run_time();
#ifndef __cplusplus
    what_only_c_has();
#endif
    return 0;
}
