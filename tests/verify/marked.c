/* Under plain stores the verifier checks that all that is reachable is marked, and knows of no
 * missed barriers. The faults here are made by hooks that tell the verifier more than the marker.
 */
#include "verify/reports.h"

#include <mayfly/detail/plain.h>

TestSuite(aborts, .timeout = 120);
TestSuite(warns, .timeout = 120);
TestSuite(accepts, .timeout = 120);

static void start_plain(void)
{
    mf_init(&(struct mf_options){.plain_stores = true});
}

ACCEPTS(plain_assignments)
{
    static struct node *volatile latest;
    start_plain();
    struct node *parent = aged(new_node(0));
    for (uintptr_t key = 1; key <= 20; key++) {
        latest = new_node(key);
        parent->right = new_node(key);
        parent->right->left = parent->left;
        parent->left = parent->right;
        churn(1 << 20);
    }
    for (uintptr_t key = 20; key; key--, parent = parent->left)
        if (parent->left->key != key || latest->key != 20)
            _exit(1);
}

static uintptr_t unreached;

TEST_HELPER void make_unreached(void)
{
    unreached = hide(new_node(1));
}

__attribute__((no_sanitize("address"))) static bool is_poisoned(uintptr_t hidden)
{
    return ((volatile struct node *)unhide(hidden))->key == UINTPTR_MAX / 0xff * 0xdb;
}

ACCEPTS(what_is_freed_is_poisoned)
{
    start_plain();
    CLEANLY(make_unreached());
    mf_collect();
    _exit(!is_poisoned(unreached));
}

/* New objects come and go where the words point. */
ACCEPTS(dangling_words_and_pointers_past_the_end)
{
    start_plain();
    struct node *neighbour = aged(new_node(0)), *parent = aged(new_node(0));
    CLEANLY(make_unreached());
    mf_collect();
    neighbour->left = unhide(unreached);
    parent->left = (struct node *)((char *)aged(mf_alloc_data(48)) + 48);
    mf_collect();
    for (int i = 0; i < 20; i++) {
        mf_alloc_data(48);
        churn(1 << 19);
    }
}

/* A stop calls the hook once to mark, and the verifier calls it again. */
static int calls_in_stop;
static void (*after_marking)(void);

static void count_stops(enum mf_event_ event, bool full)
{
    (void)full;
    if (event == MF_STOPPED_)
        calls_in_stop = 0;
}

static void mark_roots(void)
{
    if (calls_in_stop++)
        after_marking();
}

static void collect_with(void (*fault)(void))
{
    static const struct mf_hooks_ hooks = {.event = count_stops, .mark_roots = mark_roots};
    after_marking = fault;
    mf_set_hooks_(&hooks);
    CLEANLY(make_unreached());
    mf_collect();
}

static void mark_unreached(void)
{
    void *object = unhide(unreached);
    mf_mark_range_(&object, &object + 1);
}

ABORTS(a_root_that_was_missed, "a root points to the struct node", "is not marked")
{
    start_plain();
    collect_with(mark_unreached);
}

static void **late_slot;

static void store_unreached(void)
{
    *late_slot = unhide(unreached);
}

ABORTS(a_write_that_was_missed, "field left of struct node", "is not marked")
{
    mf_init(&(struct mf_options){.plain_stores = true, .manual = true});
    late_slot = aged(new_node(0));
    new_node(0); /* so that the word is no pointer one past the end */
    collect_with(store_unreached);
}

WARNS(a_write_that_was_missed_in_untyped_memory, "offset 0 of mf_alloc(64)")
{
    start_plain();
    late_slot = aged(mf_alloc(64));
    collect_with(store_unreached);
}

static void mark_in_second_call(void *object, void *context)
{
    (void)object, (void)context;
    if (calls_in_stop > 1)
        mark_unreached();
}

static void do_nothing(void)
{
}

ABORTS(an_edge_of_a_procedure_that_was_missed, "verify: frame at", "is not marked")
{
    start_plain();
    aged(mf_alloc_kind_(mf_kind_new_("frame", false, mark_in_second_call, NULL), 16));
    collect_with(do_nothing);
}

static uintptr_t by_procedure;

static void mark_by_procedure(void *object, void *context)
{
    (void)object, (void)context;
    void *target = unhide(by_procedure);
    mf_mark_range_(&target, &target + 1);
}

TEST_HELPER bool census_reaches(uintptr_t hidden)
{
    struct mf_census census;
    bool found = false;
    cr_assert(mf_census_take(&census, MF_ROOTS_ALL) == 0);
    for (size_t i = 0; i < census.reachable.count; i++)
        found |= hide(census.reachable.at[i]) == hidden;
    mf_census_free(&census);
    return found;
}

Test(accepts, the_census_follows_hooks_and_procedures)
{
    static const struct mf_hooks_ hooks = {.mark_roots = mark_unreached};
    mf_init(&(struct mf_options){.plain_stores = true, .manual = true});
    CLEANLY(make_unreached());
    by_procedure = unreached;
    CLEANLY(make_unreached());
    cr_assert(!census_reaches(unreached) && !census_reaches(by_procedure));
    mf_set_hooks_(&hooks);
    mf_pin(mf_alloc_kind_(mf_kind_new_("frame", false, mark_by_procedure, NULL), 16));
    cr_assert(census_reaches(unreached) && census_reaches(by_procedure));
}
