/* Finalizers and disappearing links. */
#include "cases.h"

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

CASE(finalizer_order)
{
    GC_set_warn_proc(GC_ignore_warn_proc);
    CHECK(finalized_of(GC_register_finalizer, count, 1, 1) == 0);
    CHECK(finalized_of(GC_register_finalizer_ignore_self, count, 2, 1) == 0);
    CHECK(finalized_of(GC_register_finalizer, finalize_in_order, 3, 0) >= 3 * MOST);
    CHECK(finalized_of(GC_register_finalizer_ignore_self, finalize_in_order, 1, 1) >= MOST);
    CHECK(finalized_of(GC_register_finalizer_no_order, count, 2, 1) >= 2 * MOST);
}

CASE(finalizer_replacement)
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

CASE(finalizer_thread)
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

CASE(finalizers_on_demand)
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

CASE(links)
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
CASE(links_and_finalizers)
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
CASE(links_do_not_leak)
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
CASE(links_without_a_lock)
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

static void check_data(void *object, void *data)
{
    CHECK(**(int **)data == 7);
    count(object, data);
}

static void spoil(void *object, void *data)
{
    (void)data;
    *(int *)object = 0;
}

APART void drop_with_data(void)
{
    for (int i = 0; i < CROWD; i++) {
        int **data = GC_NEW(int *);
        *(*data = GC_NEW(int)) = 7;
        GC_register_finalizer_no_order(*data, spoil, NULL, NULL, NULL);
        GC_register_finalizer_no_order(GC_MALLOC(8), check_data, data, NULL, NULL);
        void *immortal = GC_MALLOC(8);
        GC_register_finalizer_no_order(immortal, count, immortal, NULL, NULL);
    }
}

CASE(client_data_is_a_root)
{
    drop_with_data();
    collect(3);
    CHECK(finalized >= MOST && finalized <= CROWD);
}

#define DEFINE_COUNTER(number)                                                                     \
    static void count_##number(void *object, void *data)                                           \
    {                                                                                              \
        CHECK(*(int *)object == (number) && *(int *)data == (number));                             \
        finalized++;                                                                               \
    }
#define NAME_COUNTER(number) count_##number,
#define FIVE(X, tens) X(tens##0) X(tens##1) X(tens##2) X(tens##3) X(tens##4)
#define TWENTY(X) FIVE(X, 1) FIVE(X, 2) FIVE(X, 3) FIVE(X, 4)

TWENTY(DEFINE_COUNTER)

APART void drop_with_many_functions(void)
{
    static const GC_finalization_proc counters[] = {TWENTY(NAME_COUNTER)};
    for (int i = 0; i < CROWD; i++) {
        int *object = GC_NEW(int), *data = GC_NEW(int);
        *object = *data = (i % 20 / 5 + 1) * 10 + i % 5;
        GC_finalization_proc old;
        void *old_data;
        GC_register_finalizer(object, counters[i % 20], data, NULL, NULL);
        GC_register_finalizer(object, counters[i % 20], data, &old, &old_data);
        CHECK(old == counters[i % 20] && old_data == data);
    }
}

CASE(many_finalizing_functions)
{
    drop_with_many_functions();
    collect(2);
    CHECK(finalized >= MOST);
}

static void drain(void *object, void *data)
{
    count(object, data);
    for (int tries = 0; GC_should_invoke_finalizers(); tries++) {
        CHECK(tries < CROWD);
        GC_invoke_finalizers();
    }
    CHECK(finalized >= MOST);
}

CASE(draining_inside_a_finalizer)
{
    GC_set_finalize_on_demand(true);
    drop_chains(GC_register_finalizer, drain, 1, false);
    collect(2);
    CHECK(GC_invoke_finalizers() == 1 && finalized >= MOST);
}

CASE(a_notice_for_each_collection)
{
    GC_set_finalize_on_demand(true);
    GC_set_finalizer_notifier(notice);
    drop_a_crowd();
    collect(2);
    notices = 0;
    GC_word before = GC_get_gc_no();
    collect(3);
    churn(10 * MIB);
    CHECK(notices >= 3 && (GC_word)notices <= GC_get_gc_no() - before);
}

static void close_handle(void *object, void *data)
{
    *(int *)object = 0;
    count(object, data);
}

static void use_handle(void *object, void *data)
{
    (void)data;
    CHECK(**(int **)object == 1);
}

APART void drop_users_of_handles(void)
{
    for (int i = 0; i < CROWD; i++) {
        int *handle = GC_NEW(int), **user = GC_NEW(int *);
        *(*user = handle) = 1;
        GC_register_finalizer_unreachable(handle, close_handle, NULL, NULL, NULL);
        GC_register_finalizer_no_order(user, use_handle, NULL, NULL, NULL);
    }
}

CASE(finalizers_that_come_last)
{
    drop_users_of_handles();
    collect(4);
    CHECK(finalized >= MOST);
}

CASE(finalizing_all)
{
    void *alive = counted(GC_MALLOC(8));
    drop_a_crowd();
    GC_finalize_all();
    CHECK(finalized == CROWD + 1);
    GC_reachable_here(alive);
}

static GC_ToggleRefStatus toggle_status = GC_TOGGLE_REF_STRONG;

static GC_ToggleRefStatus ask_toggle(void *object)
{
    CHECK(*(int *)object == 7);
    return toggle_status;
}

APART void drop_toggled(void)
{
    for (int i = 0; i < CROWD; i++) {
        int *object = counted(GC_NEW(int));
        *object = 7;
        CHECK(GC_toggleref_add(object, true) == GC_SUCCESS);
    }
}

CASE(toggle_references)
{
    GC_set_toggleref_func(ask_toggle);
    drop_toggled();
    collect(2);
    CHECK(finalized == 0);
    toggle_status = GC_TOGGLE_REF_WEAK;
    collect(3);
    churn(MIB);
    CHECK(finalized >= MOST);
}

/* A program may wait for an old object's death while it makes only short-lived garbage. */
CASE(old_objects_die_unasked)
{
    static void *volatile held[CROWD];
    for (int i = 0; i < CROWD; i++)
        held[i] = counted(GC_MALLOC(8));
    collect(2);
    for (int i = 0; i < CROWD; i++)
        held[i] = NULL;
    for (int megabytes = 0; finalized < MOST; megabytes++) {
        CHECK(megabytes < 500);
        churn(MIB);
    }
    GC_reachable_here(held[0]);
}
