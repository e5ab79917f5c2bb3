/* The shape of a weak map: a trie over the hashes of its keys. Unlike a table of heap/table.h, it
 * is made of collected objects and never rehashes. So readers need no lock, and an
 * iteration's position in it is just a hash. */
#ifndef MAYFLY_WEAK_TRIE_H
#define MAYFLY_WEAK_TRIE_H

#include "heap/layout.h"
#include "heap/table.h"

enum { TRIE_BITS = 4, TRIE_FAN = 1 << TRIE_BITS, TRIE_LEVELS = 64 / TRIE_BITS };

/* A branch is 0, a node, or an entry plus this. */
enum { TRIE_ENTRY_TAG = 1 };

struct trie_node {
    uintptr_t branches[TRIE_FAN];
};

/* Written under the map's lock. */
struct mf_weak_map {
    uintptr_t root; /* a branch */
    _Atomic size_t count;
};

/* Written under the map's lock. Markers trace only `map`, which is set while the entry is in it.
 * The other two are stored as weak references are. */
struct trie_entry {
    struct mf_weak_map *map;
    uintptr_t key, value;
};

extern struct layout layout_map, layout_trie_node, layout_entry;

/* One to one, so two keys always part at some level. */
ALWAYS_INLINE uint64_t trie_hash(uintptr_t key)
{
    return hash_add(0, key);
}

ALWAYS_INLINE uintptr_t *trie_branch(uintptr_t node, uint64_t hash, unsigned level)
{
    return &((struct trie_node *)node)->branches[hash << level * TRIE_BITS >> (64 - TRIE_BITS)];
}

ALWAYS_INLINE bool trie_is_node(uintptr_t branch)
{
    return branch && !(branch & TRIE_ENTRY_TAG);
}

ALWAYS_INLINE struct trie_entry *trie_entry_of(uintptr_t branch)
{
    return (struct trie_entry *)(branch & ~(uintptr_t)TRIE_ENTRY_TAG);
}

/* Maps share a few locks, so that fork can take them all. Nobody allocates under one. */
void trie_lock(const struct mf_weak_map *map);
void trie_unlock(const struct mf_weak_map *map);
void trie_lock_all(void);
void trie_unlock_all(void);

/* Takes the lock. Returns the bytes that it took out of the map, or 0 if the key was not there. */
size_t trie_remove(struct mf_weak_map *map, uintptr_t key);

/* For checking, with the lock held: each entry is where its hash leads, and the count is right. */
bool trie_is_sound(const struct mf_weak_map *map);

#endif
