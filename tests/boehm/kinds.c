/* Typed objects, kinds and mark procedures. */
#include "cases.h"

enum { LONG = 100 };

APART void set_each(void **objects[CROWD], size_t word)
{
    for (int i = 0; i < CROWD; i++)
        objects[i][word] = counted(GC_MALLOC(8));
}

/* Of the objects that `make` gives, one word keeps its target alive, and another does not. */
static void check_words(void **(*make)(void), size_t strong, size_t weak)
{
    static void **objects[CROWD];
    for (int i = 0; i < CROWD; i++)
        objects[i] = make();
    collect(3); /* so that the stores go into old objects */
    finalized = 0;
    set_each(objects, strong);
    churn(10 * MIB);
    collect(2);
    CHECK(finalized == 0);
    set_each(objects, weak);
    collect(2);
    CHECK(finalized >= MOST && finalized <= CROWD);
}

static GC_descr descriptor_of(size_t first, size_t second)
{
    GC_word bits[2] = {0};
    GC_set_bit(bits, first);
    GC_set_bit(bits, second);
    return GC_make_descriptor(bits, second + 1);
}

static GC_descr descriptor;

static void **make_typed(void)
{
    return GC_malloc_explicitly_typed((LONG + 2) * sizeof(void *), descriptor);
}

CASE(typed_by_a_length)
{
    descriptor = descriptor_of(0, 1);
    check_words(make_typed, 1, 2);
}

CASE(typed_by_a_bitmap)
{
    descriptor = descriptor_of(1, 61);
    check_words(make_typed, 61, 0);
}

CASE(typed_by_a_long_bitmap)
{
    descriptor = descriptor_of(1, LONG);
    check_words(make_typed, LONG, LONG - 1);
}

CASE(equal_descriptors_share_blocks)
{
    static char *kept[CROWD];
    int neighbours = 0;
    for (int i = 0; i < CROWD; i++) {
        kept[i] = GC_malloc_explicitly_typed((LONG + 1) * sizeof(void *), descriptor_of(1, LONG));
        neighbours += i && labs(kept[i] - kept[i - 1]) < 4096;
    }
    CHECK(neighbours > CROWD / 4);
}

static void **make_array(void)
{
    return GC_calloc_explicitly_typed(70, 3 * sizeof(void *), descriptor);
}

CASE(typed_arrays)
{
    descriptor = descriptor_of(0, 2);
    check_words(make_array, 3 * 69 + 2, 3 * 69 + 1);
}

static int kind;

static void **make_of_kind(void)
{
    void **object = GC_REALLOC(GC_generic_malloc(8, kind), 100);
    CHECK(GC_get_kind_and_size(object, NULL) == kind);
    return object;
}

static struct GC_ms_entry *mark_one_word(GC_word *object, struct GC_ms_entry *top,
                                         struct GC_ms_entry *limit, GC_word word)
{
    bool is_long_enough = GC_size(object) > word * sizeof word;
    return is_long_enough ? GC_MARK_AND_PUSH((void *)object[word], top, limit, NULL) : top;
}

static int new_kind(GC_word kinds_descriptor, bool add_size)
{
    return (int)GC_new_kind(GC_new_free_list(), kinds_descriptor, add_size, true);
}

CASE(a_kind_with_a_procedure)
{
    kind = new_kind(GC_MAKE_PROC(GC_new_proc(mark_one_word), 5), false);
    check_words(make_of_kind, 5, 4);
}

static void **make_with_own_descriptor(void)
{
    GC_word *object = GC_generic_malloc(100, kind);
    object[1] = descriptor_of(3, 5);
    return (void **)object;
}

CASE(a_descriptor_in_each_object)
{
    kind = new_kind(sizeof(GC_word) | GC_DS_PER_OBJECT, false);
    check_words(make_with_own_descriptor, 5, 4);
}

static void **make_with_table(void)
{
    static GC_word table[2];
    table[1] = descriptor_of(3, 5);
    GC_reachable_here(GC_gcj_malloc(100, table)); /* which leaves holes */
    return GC_gcj_malloc(100, table);
}

CASE(a_descriptor_in_a_table)
{
    GC_mark_proc procedure = mark_one_word;
    GC_init_gcj_malloc(GC_GCJ_RESERVED_MARK_PROC_INDEX, *(void **)&procedure);
    check_words(make_with_table, 5, 4);
    /* A stray pointer may lead to a cell that is about to be handed out. */
    for (int i = 0; i < CROWD; i++) {
        char *next = (char *)make_with_table() + 2 * 112;
        if (i % 20 == 0)
            collect(1);
        GC_reachable_here(next);
    }
}

/* As Guile's threads lead to their stacks. */
static struct GC_ms_entry *mark_outside(GC_word *object, struct GC_ms_entry *top,
                                        struct GC_ms_entry *limit, GC_word unused)
{
    (void)unused;
    for (void **slots = (void **)object[1], **at = slots; slots && at < slots + CROWD; at++)
        top = GC_MARK_AND_PUSH(*at, top, limit, NULL);
    return top;
}

static void check_unfinalized(void *object, void *data)
{
    (void)object;
    CHECK(finalized == 0);
    *(bool *)data = true;
}

APART void use_and_drop_an_owner(void **slots, bool *has_died)
{
    void **owner = GC_generic_malloc(16, kind);
    owner[1] = slots;
    GC_register_finalizer(owner, check_unfinalized, has_died, NULL, NULL);
    collect(2);
    for (int i = 0; i < CROWD; i++) {
        slots[i] = counted(GC_MALLOC(8));
        churn(MIB / 10);
    }
    CHECK(finalized == 0);
    GC_reachable_here(owner);
}

CASE(a_procedure_that_reads_other_memory)
{
    static bool has_died;
    static void **slots;
    kind = new_kind(GC_MAKE_PROC(GC_new_proc(mark_outside), 0), false);
    use_and_drop_an_owner(slots = calloc(CROWD, sizeof *slots), &has_died);
    GC_clear_stack(NULL);
    collect(1);
    CHECK(finalized == 0);
}

static int refusals;

static int disclaim(void *object)
{
    int *mark = (int *)object + 2;
    if (*mark == 1) {
        *mark = 2;
        return ++refusals;
    }
    finalized += *mark == 2;
    return *mark = 0;
}

APART void drop_disclaimed(void)
{
    static const struct GC_finalizer_closure closure = {count, NULL};
    for (int i = 0; i < CROWD; i++) {
        ((volatile int *)GC_generic_malloc(16, kind))[2] = 1;
        GC_reachable_here(GC_finalized_malloc(16, &closure));
    }
}

CASE(disclaiming)
{
    GC_init_finalized_malloc();
    kind = new_kind(GC_DS_LENGTH, true);
    /* With false, Boehm's 8.2.12 frees a wholly dead block without asking. */
    GC_register_disclaim_proc(kind, disclaim, true);
    drop_disclaimed();
    collect(4);
    CHECK(refusals >= MOST && finalized >= 2 * MOST);
}
