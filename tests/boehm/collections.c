/* Holding collections back, hearing of them, and statistics. */
#include "cases.h"

#include <stdio.h>
#include <unistd.h>

CASE(disabling)
{
    GC_disable();
    GC_disable();
    GC_enable();
    GC_word cycles = GC_get_gc_no();
    drop_a_crowd();
    for (int i = 0; i < 2000; i++)
        GC_reachable_here(GC_MALLOC_ATOMIC(20000));
    collect(1);
    CHECK(GC_is_disabled() && finalized == 0 && GC_get_gc_no() == cycles);
    GC_enable();
    collect(2);
    CHECK(!GC_is_disabled() && finalized >= MOST);
}

CASE(statistics)
{
    CHECK(GC_get_version() >> 16 == GC_VERSION_MAJOR && GC_is_init_called());
    void *big = GC_MALLOC(8 << 20);
    GC_word cycles = GC_gc_no;
    collect(1);
    CHECK(GC_gc_no > cycles && GC_get_gc_no() > cycles);
    CHECK(GC_get_heap_size() - GC_get_free_bytes() >= 8 << 20 && GC_get_total_bytes() >= 8 << 20);
    CHECK(GC_get_bytes_since_gc() < 8 << 20);
    GC_no_dls = 1;
    GC_set_free_space_divisor(5);
    CHECK(GC_get_no_dls() == 1 && GC_get_free_space_divisor() == 5);
    GC_reachable_here(big);
}

CASE(disabling_by_assignment)
{
    churn(8 * MIB);
    GC_dont_gc = 1;
    GC_word before = GC_get_gc_no();
    drop_a_crowd();
    churn(30 * MIB);
    collect(1);
    CHECK(finalized == 0 && GC_get_gc_no() == before);
    GC_dont_gc = 0;
    while (finalized < MOST)
        churn(MIB);
}

CASE(collecting_only_on_request)
{
    GC_set_disable_automatic_collection(true);
    drop_a_crowd();
    churn(30 * MIB);
    CHECK(finalized == 0);
    collect(2);
    CHECK(finalized >= MOST);
}

static int heard[GC_EVENT_THREAD_UNSUSPENDED + 1], starts;

static void hear(GC_EventType event)
{
    heard[event]++;
    CHECK(heard[GC_EVENT_START] - heard[GC_EVENT_END] == (event != GC_EVENT_END));
    CHECK(GC_get_heap_size() >= GC_get_free_bytes());
}

static void hear_start(void)
{
    starts++;
}

static int give_up(void)
{
    return true;
}

CASE(events)
{
    GC_word before = GC_get_gc_no();
    GC_set_on_collection_event(hear);
    GC_set_start_callback(hear_start);
    churn(30 * MIB);
    collect(2);
    int collections = (int)(GC_get_gc_no() - before);
    CHECK(collections > 2 && starts == collections && heard[GC_EVENT_END] == collections);
    CHECK(heard[GC_EVENT_PRE_STOP_WORLD] == heard[GC_EVENT_POST_START_WORLD]);
    CHECK(heard[GC_EVENT_MARK_END] >= collections);
    GC_set_on_collection_event(NULL);
    CHECK(!GC_try_to_collect(give_up));
}

static char *diary;

static void write_diary(void)
{
    size_t length = diary ? strlen(diary) : 0;
    diary = GC_REALLOC(diary, length + 2);
    memcpy(diary + length, "x", sizeof "x");
    starts++;
}

/* The manual forbids it, but a program with one thread gets away with it. */
CASE(a_callback_that_allocates)
{
    GC_set_start_callback(write_diary);
    for (int i = 0; i < 40; i++)
        collect(1);
    GC_set_start_callback(NULL);
    write_diary();
    churn(MIB);
    CHECK(starts > 40 && strspn(diary, "x") == (size_t)starts);
}

static void *volatile sought[2];
static int found;

static void count_if_sought(void *object, size_t bytes, void *unused)
{
    (void)unused;
    found += bytes >= 100 && (object == sought[0] || object == sought[1]);
}

static void walk_the_heap(GC_EventType event)
{
    if (event == GC_EVENT_RECLAIM_END)
        GC_enumerate_reachable_objects_inner(count_if_sought, NULL);
}

CASE(a_callback_that_walks_the_heap)
{
    sought[0] = GC_malloc(100);
    sought[1] = GC_malloc_atomic(MIB);
    collect(1);
    GC_set_on_collection_event(walk_the_heap);
    collect(1);
    CHECK(found == 2);
}

static void lift_the_limit(void)
{
    GC_set_max_heap_size(0);
}

CASE(a_callback_that_sets_the_limit)
{
    GC_set_max_heap_size(MIB);
    GC_set_start_callback(lift_the_limit);
    collect(1);
    CHECK(GC_MALLOC_ATOMIC(32 * MIB));
}

CASE(all_statistics)
{
    struct {
        struct GC_prof_stats_s known;
        GC_word unknown;
    } figures;
    GC_reachable_here(GC_MALLOC_UNCOLLECTABLE(500)); /* Boehm does not count the first */
    GC_word before = GC_get_non_gc_bytes();
    void *object = GC_MALLOC_UNCOLLECTABLE(500);
    churn(4 * MIB);
    CHECK(GC_get_prof_stats(&figures.known, sizeof figures) == sizeof figures.known);
    CHECK(figures.unknown == (GC_word)-1 && figures.known.gc_no == GC_get_gc_no());
    CHECK(figures.known.bytes_allocd_since_gc + figures.known.allocd_bytes_before_gc ==
          GC_get_total_bytes());
    CHECK(figures.known.non_gc_bytes >= before + 500);
    GC_FREE(object);
    CHECK(GC_get_non_gc_bytes() < figures.known.non_gc_bytes);
}

static int complaints;

static void complain(void *first, void *second)
{
    complaints += first != second;
}

CASE(debugging_forms)
{
    char *text = GC_debug_realloc(GC_debug_strdup("text", GC_EXTRAS), 1000, GC_EXTRAS);
    CHECK(strcmp(text, "text") == 0 && GC_USR_PTR_FROM_BASE(GC_base(text)) == text);
    GC_same_obj_print_proc = complain;
    CHECK(GC_same_obj(text + 999, text) == text + 999 && complaints == 0);
    GC_same_obj(text, GC_debug_malloc(8, GC_EXTRAS));
    CHECK(complaints == 1);
    GC_debug_free(text);
}

APART void leak_a_crowd(void)
{
    for (int i = 0; i < CROWD; i++) {
        GC_debug_free(GC_debug_malloc(8, "freed.c", 1));
        GC_reachable_here(GC_debug_malloc(8, "leaky.c", 2));
    }
}

BARE_CASE(finding_leaks)
{
    static char report[100000];
    FILE *file = tmpfile();
    int errors = dup(STDERR_FILENO);
    GC_set_find_leak(true);
    GC_INIT();
    dup2(fileno(file), STDERR_FILENO);
    leak_a_crowd();
    collect(2);
    GC_set_find_leak(false);
    dup2(errors, STDERR_FILENO);
    CHECK(pread(fileno(file), report, sizeof report - 1, 0) > 0);
    CHECK(strstr(report, "leaky.c:2") && !strstr(report, "freed.c"));
}
