/* The runtime's hash table, from words to words. It takes no lock and does not call malloc, so it
 * also serves while the other threads are stopped. */
#ifndef MAYFLY_HEAP_TABLE_H
#define MAYFLY_HEAP_TABLE_H

#include "os/array.h"

#include <stdbool.h>
#include <stdint.h>

struct table_entry {
    uint64_t key;
    uintptr_t value;
    uint32_t next; /* the number of the next in its bucket, or among the free */
    bool in_use;
};

/* Zero is empty. An entry keeps its number, counted from 1, until it is removed, so a walk by
 * numbers may pause while the table changes. Its address holds only until the next is added. */
struct table {
    struct os_array entries;
    uint32_t *buckets;
    size_t bucket_count, count;
    uint32_t first_free;
};

/* Numbers go up to `entries.count`. The entry is all zeros but for `next` if it is not in use. */
static inline struct table_entry *table_numbered(const struct table *table, size_t number)
{
    return (struct table_entry *)table->entries.items + number - 1;
}

/* Folds one more word into a hash, which starts at 0. The upper bits are the best mixed. */
static inline uint64_t hash_add(uint64_t hash, uint64_t word)
{
    return ((hash << 32 | hash >> 32) ^ word) * UINT64_C(0x9e3779b97f4a7c15);
}

/* A key may have several entries. These give the first and the one after that, or NULL. */
struct table_entry *table_find(const struct table *table, uint64_t key);
struct table_entry *table_find_next(const struct table *table, const struct table_entry *entry);

/* Returns false if memory runs out. */
bool table_add(struct table *table, uint64_t key, uintptr_t value);
void table_remove(struct table *table, struct table_entry *entry);
void table_free(struct table *table);

/* For checking: each entry in use is in the bucket of its key, and the count is right. */
bool table_is_sound(const struct table *table);

#endif
