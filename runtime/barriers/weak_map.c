/* Weak maps, as the program uses them. Writers take the map's lock. Readers take none: whatever
 * they hold of the trie stays alive, and a removed node is empty. */
#include "barriers/weak.h"

#include "grey/features_in_use.h"
#include "mutator/allocate.h"
#include "os/assert.h"
#include "os/sanitizers.h"
#include "weak/trie.h"

struct mf_weak_map *mf_weak_map_new(void)
{
    features_use(WEAK_MAPS);
    return allocate(&layout_map, sizeof(struct mf_weak_map));
}

size_t mf_weak_map_count(const struct mf_weak_map *map)
{
    return atomic_load_explicit(&map->count, memory_order_relaxed);
}

bool mf_weak_map_remove(struct mf_weak_map *map, const void *key)
{
    bool found = trie_remove(map, (uintptr_t)key);
    mf_keep_alive(key);
    return found;
}

/* The entry where the key's would be, which may be that of another key. */
ALWAYS_INLINE const struct trie_entry *descend(const struct mf_weak_map *map, uintptr_t key)
{
    uintptr_t branch = mf_load_(&map->root);
    for (unsigned level = 0; trie_is_node(branch); level++)
        branch = mf_load_(trie_branch(branch, trie_hash(key), level));
    return trie_entry_of(branch);
}

void *mf_weak_map_get(struct mf_weak_map *map, const void *key)
{
    const struct trie_entry *entry = descend(map, (uintptr_t)key);
    if (!entry || mf_load_(&entry->key) != (uintptr_t)key)
        return NULL;
    uintptr_t value = weak_load(&entry->value);
    sanitizers_acquire(map);
    mf_keep_alive(key);
    return mf_load_(&entry->map) ? (void *)value : NULL;
}

/* What an insertion has allocated and not yet used. */
struct spares {
    struct trie_entry *entry;
    uintptr_t node;
};

/* Checking a map at each insertion takes quadratic time. */
enum { LARGEST_CHECKED_MAP = 32 };

enum outcome { PUT, NEEDS_ENTRY, NEEDS_NODE };

/* With the lock held. Another entry that is in the way moves down a level. */
static enum outcome try_put(struct mf_weak_map *map, uintptr_t key, uintptr_t value,
                            struct spares *spares)
{
    uintptr_t *branch = &map->root;
    for (unsigned level = 0; *branch; level++) {
        if (!trie_is_node(*branch)) {
            struct trie_entry *other = trie_entry_of(*branch);
            if (other->key == key) {
                weak_store(&other->value, value);
                return PUT;
            }
            if (!spares->node)
                return NEEDS_NODE;
            mf_store_(trie_branch(spares->node, trie_hash(other->key), level), *branch);
            mf_store_(branch, spares->node);
            spares->node = 0;
        }
        branch = trie_branch(*branch, trie_hash(key), level);
    }
    if (!spares->entry)
        return NEEDS_ENTRY;
    weak_store(&spares->entry->key, key);
    weak_store(&spares->entry->value, value);
    mf_store(&spares->entry->map, map);
    mf_store_(branch, (uintptr_t)spares->entry + TRIE_ENTRY_TAG);
    atomic_store_explicit(&map->count, mf_weak_map_count(map) + 1, memory_order_relaxed);
    return PUT;
}

static bool provide(struct spares *spares, enum outcome need)
{
    if (need != PUT && !spares->entry &&
        !(spares->entry = allocate(&layout_entry, sizeof *spares->entry)))
        return false;
    return need != NEEDS_NODE ||
           (spares->node = (uintptr_t)allocate(&layout_trie_node, sizeof(struct trie_node)));
}

int mf_weak_map_put(struct mf_weak_map *map, const void *key, const void *value)
{
    struct spares spares = {0};
    sanitizers_release(map);
    /* A look without the lock nearly always tells what to allocate. */
    const struct trie_entry *there = descend(map, (uintptr_t)key);
    enum outcome outcome = !there                                    ? NEEDS_ENTRY
                           : mf_load_(&there->key) != (uintptr_t)key ? NEEDS_NODE
                                                                     : PUT;
    do {
        if (!provide(&spares, outcome))
            return -1;
        trie_lock(map);
        outcome = try_put(map, (uintptr_t)key, (uintptr_t)value, &spares);
        ASSERT(mf_weak_map_count(map) > LARGEST_CHECKED_MAP || trie_is_sound(map));
        trie_unlock(map);
    } while (outcome != PUT);
    mf_keep_alive(key);
    mf_keep_alive(value);
    return 0;
}

/* A key that is dead reads as 0, which the plain load then tells from a key that is 0. */
static bool read_entry(const struct trie_entry *entry, struct mf_weak_map_cursor *cursor)
{
    uintptr_t key = weak_load(&entry->key);
    uint64_t hash = trie_hash(key);
    if (hash < cursor->position_ || mf_load_(&entry->key) != key)
        return false;
    uintptr_t value = weak_load(&entry->value);
    if (!mf_load_(&entry->map))
        return false;
    *cursor = (struct mf_weak_map_cursor){(void *)key, (void *)value, hash + 1, hash == UINT64_MAX};
    return true;
}

/* Finds the entry of the least hash, from the cursor's on, under a branch. `from` is the cursor's
 * position, or 0 once the search has passed it. */
static bool search(uintptr_t branch, unsigned level, uint64_t from,
                   struct mf_weak_map_cursor *cursor)
{
    if (!trie_is_node(branch))
        return branch && read_entry(trie_entry_of(branch), cursor);
    const uintptr_t *end = trie_branch(branch, 0, 0) + TRIE_FAN;
    for (const uintptr_t *at = trie_branch(branch, from, level); at < end; at++, from = 0)
        if (search(mf_load_(at), level + 1, from, cursor))
            return true;
    return false;
}

bool mf_weak_map_next(struct mf_weak_map *map, struct mf_weak_map_cursor *cursor)
{
    bool found = !cursor->finished_ && search(mf_load_(&map->root), 0, cursor->position_, cursor);
    sanitizers_acquire(map);
    if (!found)
        *cursor = (struct mf_weak_map_cursor){.finished_ = true};
    return found;
}
