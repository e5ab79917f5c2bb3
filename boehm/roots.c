/* Boehm's ranges may overlap, may lie in any object, and are removed by extent. So they are not the
 * runtime's ranges, but are pushed in every stop. */
#include "roots.h"

#include "finalizers.h"
#include "lock.h"
#include "reserve.h"
#include "toggles.h"

#include <stdlib.h>
#include <string.h>

struct range {
    const char *start, *end;
};

/* In the order of their starts, which differ. */
struct ranges {
    struct range *at;
    size_t count, room;
};

/* Guarded by the allocation lock. */
static struct ranges added, excluded;

static GC_has_static_roots_func has_static_roots;
static int pushers;

/* The runtime scans the threads' stacks by itself. */
static void push_nothing(void)
{
}

DEFINE_VARIABLE(GC_push_other_roots_proc, push_other_roots, push_nothing);
DEFINE_VARIABLE(int, no_dls, 0);

/* A range that starts where another does extends that one. */
static void insert_locked(struct ranges *ranges, struct range range)
{
    size_t index = ranges->count;
    while (index && ranges->at[index - 1].start > range.start)
        index--;
    if (index && ranges->at[index - 1].start == range.start) {
        ranges->at[index - 1].end = MAX(ranges->at[index - 1].end, range.end);
        return;
    }
    if (ranges->count == ranges->room) {
        ranges->room = 2 * ranges->room + 16;
        if (!(ranges->at = realloc(ranges->at, ranges->room * sizeof range)))
            die("no memory to record the roots at %p", (const void *)range.start);
    }
    memmove(ranges->at + index + 1, ranges->at + index, (ranges->count++ - index) * sizeof range);
    ranges->at[index] = range;
}

static void insert(struct ranges *ranges, struct range range)
{
    GC_alloc_lock();
    if (range.start < range.end)
        insert_locked(ranges, range);
    GC_alloc_unlock();
}

void GC_add_roots(void *start, void *end)
{
    insert(&added, (struct range){start, end});
}

void GC_remove_roots(void *start, void *end)
{
    GC_alloc_lock();
    size_t kept = 0;
    for (size_t i = 0; i < added.count; i++)
        if (added.at[i].start < (char *)start || added.at[i].end > (char *)end)
            added.at[kept++] = added.at[i];
    added.count = kept;
    GC_alloc_unlock();
}

void GC_clear_roots(void)
{
    GC_remove_roots(NULL, (void *)UINTPTR_MAX);
}

void GC_exclude_static_roots(void *start, void *end)
{
    insert(&excluded, (struct range){start, end});
}

void GC_clear_exclusion_table(void)
{
    GC_alloc_lock();
    excluded.count = 0;
    GC_alloc_unlock();
}

void GC_register_has_static_roots_callback(GC_has_static_roots_func callback)
{
    SET(has_static_roots, callback);
}

static void visit_unless_excluded(struct range range, mf_range_fn_ *visit, void *context)
{
    for (size_t i = 0; i < excluded.count && excluded.at[i].start < range.end; i++) {
        if (range.start < excluded.at[i].start)
            visit(range.start, excluded.at[i].start, context);
        range.start = MAX(range.start, excluded.at[i].end);
    }
    if (range.start < range.end)
        visit(range.start, range.end, context);
}

/* The program's own module has no name. */
void roots_sift_globals(const char *module, const char *start, const char *end, mf_range_fn_ *keep,
                        void *context)
{
    GC_has_static_roots_func ask = GET(has_static_roots);
    if ((*module && GC_get_no_dls()) || (ask && !ask(module, (void *)start, (size_t)(end - start))))
        return;
    visit_unless_excluded((struct range){start, end}, keep, context);
}

static void mark_range(const char *start, const char *end, void *unused)
{
    (void)unused;
    mf_mark_range_(start, end);
}

void roots_call_hook(void)
{
    GC_push_other_roots_proc push = GC_get_push_other_roots();
    if (push)
        push();
}

void roots_mark(void)
{
    for (size_t i = 0; i < added.count; i++)
        visit_unless_excluded(added.at[i], mark_range, NULL);
    finalizers_mark();
    toggles_mark();
    roots_expect_pushes(true);
    roots_call_hook();
    roots_expect_pushes(false);
    reserve_mark();
}

void roots_expect_pushes(bool expected)
{
    ADD(pushers, expected ? 1 : -1);
}

bool roots_are_being_pushed(void)
{
    return GET(pushers);
}

bool roots_have_hook(void)
{
    return GC_get_push_other_roots() != push_nothing;
}

void GC_push_all(void *start, void *end)
{
    if (roots_are_being_pushed())
        mf_mark_range_(start, end);
}

ALIAS(GC_push_all_eager, GC_push_all);

void GC_push_conditional(void *start, void *end, int even_if_unchanged)
{
    (void)even_if_unchanged;
    GC_push_all(start, end);
}

/* Boehm calls the globals of modules temporary roots, since it looks them up anew each time. */
int GC_is_tmp_root(void *pointer)
{
    Dl_info place;
    return dladdr(pointer, &place) != 0;
}

void GC_noop1(GC_word word)
{
    mf_keep_alive(word);
}

void *GC_clear_stack(void *result)
{
    volatile GC_word words[256];
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        words[i] = 0;
    return result;
}
