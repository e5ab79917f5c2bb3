/* MAYFLY_VERIFY names each mistake that it is sure of and aborts, warns once of what it suspects,
 * and says nothing of a correct program. */
#include "verify/reports.h"

TestSuite(aborts, .timeout = 120);
TestSuite(warns, .timeout = 120);
TestSuite(accepts, .timeout = 120);

struct mixed {
    struct node *kids[3];
    _Atomic(struct node *) shared;
    union {
        struct node *node;
        uintptr_t number;
    } value;
    struct node *forgotten;
};
MF_TYPE(mixed_type, struct mixed, kids, shared, value);

struct span {
    char *start, *end;
};
MF_TYPE(span_type, struct span, start, end);

ABORTS(a_missed_barrier, "field right of struct node", "mf_store")
{
    struct node *parent = aged(new_node(0));
    parent->right = new_node(1);
    churn(8 << 20);
}

ABORTS(a_missed_barrier_that_a_full_cycle_would_hide, "field left of struct node", "mf_store")
{
    struct node *parent = aged(new_node(0));
    parent->left = new_node(1);
    mf_collect();
}

ABORTS(a_missed_barrier_after_a_proper_store, "field kids (offset 16) of struct mixed",
       "to the mf_alloc_data(16)")
{
    struct mixed *mixed = aged(mf_new(&mixed_type));
    mf_store(&mixed->kids[2], new_node(0));
    mixed->kids[2] = mf_alloc_data(16);
    mf_collect();
}

ABORTS(a_missed_barrier_in_an_atomic, "field shared of struct mixed", "mf_store")
{
    struct mixed *mixed = aged(mf_new(&mixed_type));
    mixed->shared = new_node(0);
    mf_collect();
}

static uintptr_t unreached;

TEST_HELPER void make_unreached(void)
{
    unreached = hide(new_node(1));
}

static void do_nothing(void *object, void *arg)
{
    (void)object, (void)arg;
}

static void miss_barrier_while_marking(mf_finalizer_fn *finalizer)
{
    mf_init(&(struct mf_options){.manual = true});
    struct node *parent = aged(new_node(0));
    make_unreached();
    CLEANLY(finalizer ? mf_on_finalize(unhide(unreached), finalizer, NULL) : 0);
    mf_begin_cycle(MF_YOUNG_CYCLE);
    while (mf_step() != MF_RESCANNING)
        continue;
    mf_step();
    parent->left = unhide(unreached);
    while (mf_step())
        continue;
}

ABORTS(a_missed_barrier_while_marking, "field left of struct node", "about to be freed")
{
    miss_barrier_while_marking(NULL);
}

ABORTS(a_missed_barrier_that_a_finalizer_would_hide, "field left of struct node",
       "about to be freed")
{
    miss_barrier_while_marking(do_nothing);
}

TEST_HELPER void copy_a_weak_reference(struct mf_weak *to)
{
    *to = *mf_weak_new(new_node(0));
}

ABORTS(a_copied_weak_reference, "of struct mf_weak", "mf_weak_set")
{
    mf_init(&(struct mf_options){.manual = true});
    CLEANLY(copy_a_weak_reference(aged(mf_weak_array_new(100))));
    for (mf_begin_cycle(MF_YOUNG_CYCLE); mf_step();)
        continue;
}

ABORTS(a_field_left_out, "offset 40 of struct mixed", "Add the field to MF_TYPE")
{
    struct mixed *mixed = mf_new(&mixed_type);
    mf_store(&mixed->forgotten, new_node(0));
}

ABORTS(a_store_into_data, "offset 200000 of mf_alloc_data", "pointer-free")
{
    mf_store((void **)mf_alloc_data(1 << 20) + 25000, new_node(0));
}

WARNS(an_address_as_a_number_in_a_union, "field value of struct mixed")
{
    struct mixed *mixed = aged(mf_new(&mixed_type));
    for (int i = 0; i < 5; i++, mf_collect())
        mixed->value.number = (uintptr_t)new_node(0);
}

WARNS(an_address_as_a_number_in_untyped_memory, "of mf_alloc(832)")
{
    uintptr_t *numbers = aged(mf_alloc(832));
    for (int i = 0; i < 5; i++, mf_collect())
        numbers[i] = (uintptr_t)new_node(0);
}

static struct node *volatile latest;

WARNS(a_global_that_is_assigned_again, "global latest")
{
    for (int i = 0; i < 5; i++, mf_collect())
        latest = new_node(0);
}

WARNS(a_copy_into_data, "pointer-free")
{
    struct node *node = new_node(0);
    for (int i = 0; i < 5; i++)
        mf_copy(mf_alloc_data(sizeof node), &node, sizeof node);
}

WARNS(a_store_of_a_freed_object, "in freed memory")
{
    struct span *span = mf_new(&span_type);
    CLEANLY(make_unreached());
    mf_collect();
    mf_store(&span->start, unhide(unreached));
}

ACCEPTS(a_global_that_is_assigned_once)
{
    latest = new_node(7);
    churn(8 << 20);
    _exit(latest->key != 7);
}

/* The cell after each array is free when its address is stored, and is an object later. */
ACCEPTS(pointers_past_the_end)
{
    for (size_t bytes = 16; bytes <= 4 << 20; bytes *= 2) {
        struct span *span = aged(mf_new(&span_type));
        struct span *copy = aged(mf_new(&span_type));
        char *array = aged(mf_alloc_data(bytes));
        mf_store(&span->start, array);
        mf_store(&span->end, array + bytes);
        mf_copy(copy, span, sizeof *span);
        mf_weak_set(aged(mf_weak_new(NULL)), array + bytes);
        for (int i = 0; i < 3; i++, mf_collect())
            mf_alloc_data(bytes);
    }
}

static int compare_and_collect(const void *a, const void *b)
{
    mf_collect();
    mf_alloc_data(16);
    return strcmp(((const struct span *)a)->start, ((const struct span *)b)->start);
}

Test(accepts, a_sort_that_collects)
{
    cr_assert(mf_init(&(struct mf_options){.verify = true}) == 0);
    struct span *spans = mf_new_array(&span_type, 20);
    for (int i = 0; i < 20; i++) {
        char *text = mf_strdup((char[]){(char)('z' - i), 0});
        mf_assign(&spans[i], (struct span){text, text + 16});
    }
    mf_qsort(spans, 20, sizeof *spans, compare_and_collect);
    cr_assert(*spans[0].start == 'z' - 19 && *spans[19].start == 'z');
}

static struct node **_Atomic lent_local;

static void *lend_a_local(void *unused)
{
    static __thread struct node *thread_local_node;
    struct node *own = NULL, *lent = NULL;
    mf_store(&own, new_node(1));
    mf_store(&thread_local_node, own);
    lent_local = &lent;
    while (lent_local)
        usleep(100);
    struct node *volatile unshared = new_node(3);
    mf_collect();
    if (own->key != 1 || lent->key != 2 || unshared->key != 3)
        abort();
    return unused;
}

static void store_into_threads_stack(void *stack)
{
    pthread_t thread = start_thread_on(stack, lend_a_local);
    while (!lent_local)
        usleep(100);
    mf_store(lent_local, new_node(2));
    lent_local = NULL;
    pthread_join(thread, NULL);
}

ACCEPTS(a_threads_stack_in_pointer_free_memory)
{
    store_into_threads_stack(mf_alloc_data_aligned(STACK_BYTES, STACK_ALIGNMENT));
}

ACCEPTS(a_threads_stack_in_traced_memory)
{
    store_into_threads_stack(mf_alloc_aligned(STACK_BYTES, STACK_ALIGNMENT));
}

static struct node *volatile for_handler;

static void store_into_a_local(int signal)
{
    (void)signal;
    struct node *local = NULL;
    mf_store(&local, for_handler);
}

ACCEPTS(a_store_into_a_signal_stack_in_pointer_free_memory)
{
    enum { BYTES = 256 << 10 };
    sigaltstack(&(stack_t){.ss_sp = aged(mf_alloc_data(BYTES)), .ss_size = BYTES}, NULL);
    sigaction(SIGUSR1,
              &(struct sigaction){.sa_handler = store_into_a_local, .sa_flags = SA_ONSTACK}, NULL);
    for_handler = aged(new_node(1));
    raise(SIGUSR1);
}

Test(accepts, cycles_are_frequent_and_some_are_full)
{
    cr_assert(mf_init(&(struct mf_options){.verify = true}) == 0);
    churn(32 << 20);
    cr_assert(read_stats().cycles >= 8 && read_stats().full_cycles >= 2);
}

Test(accepts, cycles_are_rarer_in_a_big_heap)
{
    cr_assert(mf_init(&(struct mf_options){.verify = true}) == 0);
    aged(mf_alloc_data(64 << 20));
    uint64_t before = read_stats().cycles;
    churn(64 << 20);
    cr_assert(read_stats().cycles - before <= 8);
}

__attribute__((no_sanitize("address"))) static uintptr_t peek_at_key(uintptr_t hidden)
{
    return ((volatile struct node *)unhide(hidden))->key;
}

Test(accepts, what_is_freed_is_poisoned)
{
    cr_assert(mf_init(&(struct mf_options){.verify = true, .manual = true}) == 0);
    CLEANLY(make_unreached());
    mf_collect();
    cr_assert(peek_at_key(unreached) == UINTPTR_MAX / 0xff * 0xdb);
}
