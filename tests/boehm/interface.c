/* The documented behaviour of <gc.h>. The argument names a case; with none, it lists them.
 * It passes on Boehm's collector
 * too. Stale words on the stack may keep a few objects alive, so deaths are counted in crowds. */
#define GC_THREADS
#include <gc.h>

#include <errno.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#pragma GCC diagnostic ignored "-Wdeprecated-declarations" /* Boehm's variables are */

#define CHECK(condition) check(condition, #condition, __LINE__)
#define APART static __attribute__((noinline))

enum { CROWD = 200, MOST = CROWD - 20 };

static void check(int holds, const char *condition, int line)
{
    if (holds)
        return;
    fprintf(stderr, "line %d: %s\n", line, condition);
    exit(1);
}

static void collect(int times)
{
    while (times--)
        GC_gcollect();
}

static int finalized;

static void count(void *object, void *argument)
{
    (void)object, (void)argument;
    finalized++;
}

APART void *counted(void *object)
{
    GC_REGISTER_FINALIZER_NO_ORDER(object, count, NULL, NULL, NULL);
    return object;
}

APART void drop_a_crowd(void)
{
    for (int i = 0; i < CROWD; i++)
        counted(GC_MALLOC(24));
}

static void allocation(void)
{
    for (size_t bytes = 0; bytes < 100000; bytes += bytes / 3 + 1) {
        char *object = GC_MALLOC(bytes), *data = GC_MALLOC_ATOMIC_IGNORE_OFF_PAGE(bytes);
        CHECK(GC_size(object) >= bytes && GC_size(data) >= bytes && GC_is_heap_ptr(data));
        CHECK(GC_base(object + bytes) == object && GC_base(data + bytes / 2) == data);
        CHECK(bytes == 0 || (!object[0] && !object[bytes - 1]));
        GC_FREE(object);
    }
    char *pair = GC_MALLOC(16);
    CHECK(GC_base(pair + 16) == pair);
    CHECK(!GC_base(&finalized) && !GC_is_heap_ptr(&finalized));
    CHECK(strcmp(GC_STRDUP("text"), "text") == 0 && !GC_strdup(NULL));
    CHECK(strcmp(GC_STRNDUP("text", 2), "te") == 0 && strcmp(GC_STRNDUP("te", 9), "te") == 0);
    void *aligned;
    CHECK((uintptr_t)GC_memalign(256, 10) % 256 == 0);
    CHECK(GC_posix_memalign(&aligned, 1024, 8) == 0 && (uintptr_t)aligned % 1024 == 0);
    CHECK(GC_posix_memalign(&aligned, 24, 8) == EINVAL);
    for (void *object = GC_malloc_many(32); object; object = GC_NEXT(object))
        CHECK(GC_size(object) >= 32);
    GC_FREE(NULL);
}

static void reallocation(void)
{
    void **list = NULL;
    for (int i = 0; i < CROWD; i++) {
        list = GC_REALLOC(list, (i + 1) * sizeof *list);
        CHECK(!list[i] && GC_base(list + i + 1) == list);
        list[i] = counted(GC_MALLOC(8));
    }
    collect(2);
    CHECK(finalized == 0);
    CHECK(!GC_REALLOC(list, 0));
}

APART void fill_hidden_holders(GC_word *hidden, void *(*allocate)(size_t))
{
    for (int i = 0; i < CROWD; i++) {
        void **holder = GC_REALLOC(allocate(8), i % 2 ? 8 : 400);
        *holder = counted(GC_MALLOC(8));
        hidden[i] = GC_HIDE_POINTER(holder);
    }
}

static void uncollectable(void)
{
    static GC_word hidden[CROWD];
    fill_hidden_holders(hidden, GC_malloc_uncollectable);
    collect(2);
    CHECK(finalized == 0);
    for (int i = 0; i < CROWD; i++)
        GC_FREE(GC_REVEAL_POINTER(hidden[i]));
    collect(2);
    CHECK(finalized >= MOST);
    finalized = 0;
    fill_hidden_holders(hidden, GC_malloc_atomic_uncollectable);
    collect(2);
    CHECK(finalized >= MOST);
}

static void roots(void)
{
    void **range = calloc(CROWD, sizeof *range);
    GC_add_roots(range, range + CROWD / 2);
    GC_add_roots(range, range + CROWD);
    for (int i = 0; i < CROWD; i++)
        range[i] = (char *)counted(GC_MALLOC(32)) + 32;
    collect(2);
    CHECK(finalized == 0);
    GC_remove_roots(range, range + CROWD);
    collect(2);
    CHECK(finalized >= MOST);
    free(range);
}

static void disabling(void)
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

struct link {
    struct link *next;
    int is_finalized;
};

static void finalize_in_order(void *object, void *argument)
{
    struct link *link = object;
    CHECK(!link->next || link->next == link || !link->next->is_finalized);
    link->is_finalized = 1;
    count(object, argument);
}

typedef void registrar(void *, GC_finalization_proc, void *, GC_finalization_proc *, void **);

APART void drop_chains(registrar *enrol, GC_finalization_proc run, int length, int is_ring)
{
    for (int i = 0; i < CROWD; i++) {
        struct link *first = NULL, *last = NULL;
        for (int j = 0; j < length; j++) {
            struct link *link = GC_NEW(struct link);
            link->next = first;
            first = link;
            last = last ? last : link;
            enrol(link, run, NULL, NULL, NULL);
        }
        last->next = is_ring ? first : NULL;
    }
}

static int finalized_of(registrar *enrol, GC_finalization_proc run, int length, int is_ring)
{
    finalized = 0;
    drop_chains(enrol, run, length, is_ring);
    collect(length + 1);
    return finalized;
}

static void finalizer_order(void)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    CHECK(finalized_of(GC_register_finalizer, count, 1, 1) == 0);
    CHECK(finalized_of(GC_register_finalizer_ignore_self, count, 2, 1) == 0);
    CHECK(finalized_of(GC_register_finalizer, finalize_in_order, 3, 0) >= 3 * MOST);
    CHECK(finalized_of(GC_register_finalizer_ignore_self, finalize_in_order, 1, 1) >= MOST);
    CHECK(finalized_of(GC_register_finalizer_no_order, count, 2, 1) >= 2 * MOST);
}

static void finalizer_replacement(void)
{
    GC_finalization_proc old = count;
    void *argument = &old;
    GC_register_finalizer(&finalized, count, NULL, &old, &argument);
    CHECK(!old && !argument);
    for (int i = 0; i < CROWD; i++) {
        void *object = GC_MALLOC(8);
        GC_register_finalizer(object, count, &finalized, &old, &argument);
        CHECK(!old && !argument);
        GC_register_finalizer(object, NULL, NULL, &old, &argument);
        CHECK(old == count && argument == &finalized);
    }
    collect(2);
    CHECK(finalized == 0);
}

static pthread_t main_thread;

static void allocate_on_main_thread(void *object, void *argument)
{
    CHECK(pthread_equal(pthread_self(), main_thread) && GC_MALLOC(5000));
    count(object, argument);
}

static void finalizer_thread(void)
{
    main_thread = pthread_self();
    while (finalized < CROWD)
        GC_register_finalizer(GC_MALLOC(2000), allocate_on_main_thread, NULL, NULL, NULL);
}

static int notices;

static void notice(void)
{
    notices++;
}

static void finalizers_on_demand(void)
{
    GC_set_finalize_on_demand(1);
    GC_set_finalizer_notifier(notice);
    drop_a_crowd();
    collect(2);
    CHECK(finalized == 0 && notices > 0 && GC_should_invoke_finalizers());
    int run = GC_invoke_finalizers();
    CHECK(run == finalized && finalized >= MOST);
}

static void *reveal(void *link)
{
    GC_word hidden = *(GC_word *)link;
    return hidden ? GC_REVEAL_POINTER(hidden) : NULL;
}

APART void link_to_new_objects(GC_word *links, void **keep)
{
    for (int i = 0; i < 2 * CROWD; i++) {
        int *object = GC_MALLOC_ATOMIC(sizeof *object);
        *object = i;
        links[i] = GC_HIDE_POINTER(object);
        CHECK(GC_general_register_disappearing_link((void **)&links[i], object) == GC_SUCCESS);
        CHECK(GC_general_register_disappearing_link((void **)&links[i], object) == GC_DUPLICATE);
        keep[i] = i < CROWD ? object : NULL;
    }
}

static void links(void)
{
    GC_word *links = GC_MALLOC(2 * CROWD * sizeof *links), moved;
    void **keep = GC_MALLOC(2 * CROWD * sizeof *keep);
    link_to_new_objects(links, keep);
    collect(2);
    int cleared = 0;
    for (int i = 0; i < CROWD; i++) {
        CHECK(GC_call_with_alloc_lock(reveal, &links[i]) == keep[i] && *(int *)keep[i] == i);
        cleared += !links[CROWD + i];
    }
    CHECK(cleared >= MOST);
    CHECK(GC_move_disappearing_link((void **)&links[0], (void **)&links[1]) == GC_DUPLICATE);
    CHECK(GC_move_disappearing_link((void **)&links[0], (void **)&moved) == GC_SUCCESS);
    CHECK(GC_move_disappearing_link((void **)&links[0], (void **)&links[0]) == GC_NOT_FOUND);
    CHECK(GC_unregister_disappearing_link((void **)&moved) == 1);
    CHECK(GC_unregister_disappearing_link((void **)&moved) == 0);
    GC_reachable_here(keep);
}

static void *revived[CROWD];

static void revive(void *object, void *place)
{
    *(void **)place = object;
}

APART void link_to_revivers(GC_word *short_links, GC_word *long_links)
{
    for (int i = 0; i < CROWD; i++) {
        struct link *ring = GC_NEW(struct link);
        ring->next = ring;
        short_links[i] = long_links[i] = GC_HIDE_POINTER(ring);
        GC_register_finalizer(ring, revive, &revived[i], NULL, NULL);
        CHECK(GC_register_disappearing_link((void **)&ring->next) == GC_SUCCESS);
        CHECK(GC_general_register_disappearing_link((void **)&short_links[i], ring) == GC_SUCCESS);
        CHECK(GC_register_long_link((void **)&long_links[i], ring) == GC_SUCCESS);
    }
}

/* A link breaks the ring before the order of finalizers is decided. */
static void links_and_finalizers(void)
{
    static GC_word short_links[CROWD], long_links[CROWD];
    link_to_revivers(short_links, long_links);
    collect(2);
    for (int i = 0; i < CROWD; i++) {
        struct link *ring = revived[i];
        CHECK(long_links[i] && (!ring || (!ring->next && !short_links[i])));
        finalized += ring != NULL;
        revived[i] = NULL;
    }
    collect(2);
    int cleared = 0;
    for (int i = 0; i < CROWD; i++)
        cleared += !long_links[i];
    CHECK(finalized >= MOST && cleared >= MOST);
}

/* Far more than the heap holds, with no call to collect. */
static void links_do_not_leak(void)
{
    static GC_word links[2000];
    GC_set_max_heap_size(32 << 20);
    for (size_t i = 0; i < sizeof links / sizeof *links; i++) {
        void *object = GC_MALLOC_ATOMIC(100000);
        CHECK(object != NULL);
        links[i] = GC_HIDE_POINTER(object);
        GC_general_register_disappearing_link((void **)&links[i], object);
    }
}

/* A program with one thread takes no lock, and expects links to change only when it allocates. */
static void links_without_a_lock(void)
{
    static volatile GC_word cache[64];
    unsigned misses = 0;
    for (unsigned i = 0; i < 6000; i++) {
        unsigned key = i * 7 % 64;
        if (cache[key]) {
            GC_word hidden = cache[key];
            for (volatile int wait = 0; wait < 200; wait++) {
            }
            CHECK(cache[key] == hidden);
            unsigned *found = GC_REVEAL_POINTER(hidden);
            GC_reachable_here(GC_MALLOC_ATOMIC(30000));
            CHECK(found[0] == key && found[1] == ~key);
        } else {
            unsigned *made = GC_MALLOC_ATOMIC(600);
            made[0] = key, made[1] = ~key;
            misses++;
            cache[key] = GC_HIDE_POINTER(made);
            GC_general_register_disappearing_link((void **)&cache[key], made);
        }
    }
    CHECK(misses > 2 * 64);
}

static void statistics(void)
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

static int warnings;
static char reserve[16];

static void warn(char *message, GC_word argument)
{
    (void)argument;
    warnings += strstr(message, "GC Warning") != NULL;
}

static void *use_reserve(size_t bytes)
{
    return bytes >= 1 << 20 ? reserve : NULL;
}

static void out_of_memory(void)
{
    void **list = GC_MALLOC(8), **next;
    GC_set_max_heap_size(48 << 20);
    GC_set_warn_proc(warn);
    int megabytes = 0;
    for (; (next = GC_MALLOC(1 << 20)); list = next, megabytes++) {
        CHECK(megabytes < 48);
        *next = list;
    }
    CHECK(megabytes > 16 && warnings > 0 && GC_get_warn_proc() == warn);
    GC_set_oom_fn(use_reserve);
    void *(*volatile allocate)(size_t) = GC_malloc_atomic; /* or it is known to return no global */
    CHECK(allocate(40 << 20) == reserve);
    GC_reachable_here(list);
}

static void *twice(void *text)
{
    collect(1);
    size_t length = strlen(text);
    char *both = GC_MALLOC_ATOMIC(2 * length + 1);
    snprintf(both, 2 * length + 1, "%s%s", (char *)text, (char *)text);
    return both;
}

static void *active_again(void *text)
{
    return GC_call_with_gc_active(twice, text);
}

static void *registered_thread(void *text)
{
    struct GC_stack_base base;
    CHECK(GC_get_stack_base(&base) == GC_SUCCESS && (char *)base.mem_base > (char *)&base);
    int outcome = GC_register_my_thread(&base);
    CHECK(outcome == GC_SUCCESS || outcome == GC_DUPLICATE);
    CHECK(GC_register_my_thread(&base) == GC_DUPLICATE && GC_thread_is_registered());
    return GC_do_blocking(active_again, text);
}

static void threads(void)
{
    pthread_t thread;
    void **result = GC_NEW(void *);
    GC_allow_register_threads();
    CHECK(GC_pthread_create(&thread, NULL, registered_thread, GC_STRDUP("ab")) == 0);
    CHECK(GC_pthread_join(thread, result) == 0);
    collect(2);
    CHECK(strcmp(*result, "abab") == 0);
}

int main(int argc, char **argv)
{
#define CASE(name) {#name, name},
    static const struct {
        const char *name;
        void (*run)(void);
    } cases[] = {CASE(allocation) CASE(reallocation) CASE(uncollectable) CASE(roots) CASE(disabling)
                     CASE(finalizer_order) CASE(finalizer_replacement) CASE(finalizer_thread)
                         CASE(finalizers_on_demand) CASE(links) CASE(links_and_finalizers)
                             CASE(links_do_not_leak) CASE(links_without_a_lock) CASE(statistics)
                                 CASE(out_of_memory) CASE(threads)};
    GC_INIT();
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        if (argc == 1)
            puts(cases[i].name);
        else if (strcmp(argv[1], cases[i].name) == 0)
            cases[i].run();
    }
    return 0;
}
