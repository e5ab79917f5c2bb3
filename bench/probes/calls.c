/* Times single calls in a loop, each beside its counterpart in the other peers. The time of an
 * allocation includes getting the memory back, by a free or by the collections that it causes. */
#include <stdlib.h>
#include <string.h>

#include "workload.h"

enum { SLOTS = 1024, MILLION = 1000000 };

/* Volatile, so that the compiler cannot specialise the calls for them. */
static const char *volatile text = "a text of some thirty letters";
static volatile size_t copy_bytes = 64;

struct pair {
    struct pair *left, *right;
};
TYPE(pair_type, struct pair, left, right);

/* All of it has survived a collection. */
struct fixture {
    struct pair *pair, **from, **to;
    void **foreign; /* from the C library's malloc */
};

static inline struct pair *new_pair(struct pair *left)
{
    struct pair *pair = NEW(pair_type);
    STORE(&pair->left, left);
    STORE(&pair->right, NULL);
    return pair;
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the fixture lasts as long as the process. */
static struct fixture make_fixture(void)
{
    struct fixture old = {new_pair(NULL), NEW_POINTERS(SLOTS), NEW_POINTERS(SLOTS),
                          calloc(SLOTS, sizeof(void *))};
    for (size_t i = 0; i < SLOTS; i++) {
        STORE(&old.from[i], new_pair(NULL));
        STORE(&old.to[i], old.from[i]);
    }
#if !PEER_FREES
    COLLECT();
#endif
    return old;
}

/* Keeps the compiler from removing a call, or moving it out of its loop. */
static inline void *use(const void *value)
{
    __asm__ __volatile__("" : : "r"(value) : "memory");
    return (void *)value;
}

static inline void drop(void *object)
{
    FREE(use(object));
}

static inline void store_young_in_young(void)
{
    struct pair *outer = use(new_pair(use(new_pair(NULL))));
    FREE(outer->left);
    FREE(outer);
}

static inline void store_young(struct pair **slot)
{
    FREE(*slot);
    STORE(slot, new_pair(NULL));
}

static inline void swap_in(struct pair **slot, struct pair *value)
{
    struct pair *expected = *slot;
    (void)CAS(slot, &expected, value);
}

static int compare_addresses(const void *left, const void *right)
{
    uintptr_t a = (uintptr_t) * (void *const *)left, b = (uintptr_t) * (void *const *)right;
    return (a > b) - (a < b);
}

static void shuffle_and_sort(const struct fixture *old)
{
    for (size_t i = 0; i < SLOTS; i++)
        STORE(&old->to[i], old->from[i * 389 % SLOTS]);
    QSORT(old->to, SLOTS, sizeof *old->to, compare_addresses);
}

/* Each row is a name, how many times to run, and a statement that may use `old` and `slot`. */
#define COMMON_CALLS(X)                                                                            \
    X(mf_new, 20 * MILLION, drop(new_pair(NULL)))                                                  \
    X(mf_alloc_64, 10 * MILLION, drop(NEW_POINTERS(8)))                                            \
    X(mf_alloc_raw_64, 10 * MILLION, drop(NEW_DATA(64)))                                           \
    X(mf_alloc_raw_4k, MILLION / 4, drop(memset(NEW_DATA(4096), 1, 4096)))                         \
    X(mf_alloc_raw_1m, 1000, drop(memset(NEW_DATA(1 << 20), 1, 1 << 20)))                          \
    X(mf_alloc_aligned, 2 * MILLION, drop(NEW_ALIGNED(64, 64)))                                    \
    X(mf_strdup, 5 * MILLION, drop(STRDUP(text)))                                                  \
    X(mf_realloc, 2 * MILLION, drop(RESIZE(use(NEW_DATA(64)), 64, 128)))                           \
    X(mf_store_old, 50 * MILLION, (void)STORE(&old.to[slot], old.pair))                            \
    X(mf_store_young_in_young, 10 * MILLION, store_young_in_young())                               \
    X(mf_store_young_in_old, 10 * MILLION, store_young(&old.to[slot]))                             \
    X(mf_load, 50 * MILLION, use(LOAD(&old.from[slot])))                                           \
    X(mf_cas, 10 * MILLION, swap_in(&old.to[slot], old.pair))                                      \
    X(mf_exchange, 10 * MILLION, use(EXCHANGE(&old.to[slot], old.pair)))                           \
    X(mf_assign, 20 * MILLION, ASSIGN(old.to[slot], ((struct pair){old.pair, old.pair})))          \
    X(mf_copy_64, 10 * MILLION, COPY(old.to, old.from + slot / 2, copy_bytes))                     \
    X(mf_copy_8k, MILLION / 10, COPY(old.to, old.from, SLOTS * sizeof *old.to))                    \
    X(mf_qsort_1024, 1000, shuffle_and_sort(&old))

#if PEER_FREES
#define COLLECTOR_CALLS(X)
#else
#define COLLECTOR_CALLS(X)                                                                         \
    X(mf_base, 10 * MILLION, use(BASE(&old.from[slot]->right)))                                    \
    X(mf_size, 10 * MILLION, use((void *)SIZE(old.from[slot])))                                    \
    X(mf_add_roots, MILLION / 20, ADD_ROOTS(old.foreign, 64); REMOVE_ROOTS(old.foreign, 64))       \
    X(mf_collect, 200, COLLECT())
#endif

#ifdef PEER_IS_MAYFLY
struct row {
    size_t count;
    struct pair *cells[];
};
MF_FLEX_TYPE(row_type, struct row, cells, cells[0]);

static _Thread_local struct mf_weak_map *map;

/* Made on first use, with an entry for each of the fixture's pairs. */
static struct mf_weak_map *weak_map(const struct fixture *old)
{
    if (!map) {
        mf_store(&map, mf_weak_map_new());
        for (size_t i = 0; i < SLOTS; i++)
            mf_weak_map_put(map, old->from[i], old->pair);
    }
    return map;
}

#define MAYFLY_CALLS(X)                                                                            \
    X(mf_new_exported, 20 * MILLION, use((mf_new)(MF_TYPE_OF(&pair_type))))                        \
    X(mf_new_array_4, 10 * MILLION, use(mf_new_array(&pair_type, 4)))                              \
    X(mf_new_flex_7, 10 * MILLION, use(mf_new_flex(&row_type, 7)))                                 \
    X(mf_type_new, 10000, use(mf_type_new("pair", 16, (size_t[]){0, 8}, 2)))                       \
    X(mf_store_exported, 20 * MILLION, (mf_store)(&old.to[slot], old.pair))                        \
    X(mf_written_64, 10 * MILLION, mf_written(old.from + slot / 2, 64))                            \
    X(mf_pin, MILLION, mf_pin(old.from[slot]); mf_unpin(old.from[slot]))                           \
    X(mf_weak_map_put, 5 * MILLION, mf_weak_map_put(weak_map(&old), old.from[slot], old.pair))     \
    X(mf_weak_map_get, 5 * MILLION, use(mf_weak_map_get(weak_map(&old), old.from[slot])))          \
    X(mf_stats, MILLION / 20, mf_stats(&(struct mf_stats){0}))
#else
#define MAYFLY_CALLS(X)
#endif

#define ALL_CALLS(X) COMMON_CALLS(X) COLLECTOR_CALLS(X) MAYFLY_CALLS(X)

#define DEFINE(name, times, ...)                                                                   \
    static void time_##name(struct thread *thread)                                                 \
    {                                                                                              \
        struct fixture old = make_fixture();                                                       \
        size_t count = work_share(thread, times);                                                  \
        start_timing(thread);                                                                      \
        for (size_t i = 0; i < count; i++) {                                                       \
            size_t slot = i % SLOTS;                                                               \
            __VA_ARGS__;                                                                           \
            __asm__ __volatile__("" : : "r"(slot) : "memory");                                     \
        }                                                                                          \
        stop_timing(thread);                                                                       \
        use(old.pair), use(old.from), use(old.to);                                                 \
        free(old.foreign);                                                                         \
    }
ALL_CALLS(DEFINE)
/* NOLINTEND(clang-analyzer-unix.Malloc) */

#define LIST(name, ...) {"calls", #name, time_##name, ANY_THREADS},
const struct workload single_calls[] = {ALL_CALLS(LIST){0}};
