/* The layouts and locks of weak maps, and removal, which the collector does too. */
#include "weak/trie.h"
#include "threads/thread.h"

#include <pthread.h>

enum { LOCKS = 16 };

static const uint64_t first_word = 1;
static const struct mf_field_ root_field[] = {{.name = "root", .bytes = WORD}, {0}};

struct layout layout_map = {.name = "struct mf_weak_map",
                            .fields = root_field,
                            .traced = true,
                            .period_words = 2,
                            .bits = &first_word};
struct layout layout_trie_node = {.name = "node of a weak map",
                                  .traced = true,
                                  .conservative = true,
                                  .period_words = 1,
                                  .bits = &first_word};
struct layout layout_entry = {
    .name = "entry of a weak map", .traced = true, .period_words = 4, .bits = &first_word};

static struct {
    _Alignas(CACHE_LINE) pthread_mutex_t mutex;
} locks[LOCKS];

static pthread_mutex_t *lock_of(const struct mf_weak_map *map)
{
    return &locks[(trie_hash((uintptr_t)map) >> 32) % LOCKS].mutex;
}

void trie_lock(const struct mf_weak_map *map)
{
    thread_shield();
    os_lock_awake(lock_of(map));
}

void trie_unlock(const struct mf_weak_map *map)
{
    thread_unlock(lock_of(map));
}

void trie_lock_all(void)
{
    for (size_t i = 0; i < LOCKS; i++)
        pthread_mutex_lock(&locks[i].mutex);
}

void trie_unlock_all(void)
{
    for (size_t i = 0; i < LOCKS; i++)
        pthread_mutex_unlock(&locks[i].mutex);
}

static bool is_empty(uintptr_t node)
{
    uintptr_t any = 0;
    for (size_t i = 0; i < TRIE_FAN; i++)
        any |= ((const struct trie_node *)node)->branches[i];
    return !any;
}

/* It only ever stores zeros, which need no barrier. */
size_t trie_remove(struct mf_weak_map *map, uintptr_t key)
{
    uintptr_t *path[TRIE_LEVELS + 1] = {&map->root};
    unsigned level = 0;
    trie_lock(map);
    for (; trie_is_node(*path[level]); level++)
        path[level + 1] = trie_branch(*path[level], trie_hash(key), level);
    struct trie_entry *entry = trie_entry_of(*path[level]);
    size_t bytes = 0;
    if (entry && entry->key == key) {
        /* A reader checks `map` after it has read the other two. */
        __atomic_store_n(&entry->map, NULL, __ATOMIC_RELEASE);
        __atomic_store_n(&entry->key, 0, __ATOMIC_RELEASE);
        __atomic_store_n(&entry->value, 0, __ATOMIC_RELEASE);
        __atomic_store_n(path[level], 0, __ATOMIC_RELEASE);
        bytes = mf_granules_(sizeof *entry) * GRANULE;
        for (; level-- && is_empty(*path[level]); bytes += sizeof(struct trie_node))
            __atomic_store_n(path[level], 0, __ATOMIC_RELEASE);
        size_t count = atomic_load_explicit(&map->count, memory_order_relaxed);
        atomic_store_explicit(&map->count, count - 1, memory_order_relaxed);
    }
    trie_unlock(map);
    return bytes;
}

/* Counts the entries under a branch that are in their places. `path` is the way to the branch. */
static size_t count_placed(const struct mf_weak_map *map, uintptr_t branch, unsigned level,
                           uint64_t path)
{
    if (!trie_is_node(branch)) {
        const struct trie_entry *entry = trie_entry_of(branch);
        return entry && entry->map == map &&
               (!level || trie_hash(entry->key) >> (64 - level * TRIE_BITS) == path);
    }
    size_t count = 0;
    for (size_t i = 0; i < TRIE_FAN; i++)
        count += count_placed(map, ((const struct trie_node *)branch)->branches[i], level + 1,
                              path << TRIE_BITS | i);
    return count;
}

bool trie_is_sound(const struct mf_weak_map *map)
{
    return count_placed(map, map->root, 0, 0) ==
           atomic_load_explicit(&map->count, memory_order_relaxed);
}
