/* Each bucket is a list of entries, linked by their numbers. There are at least as many buckets as
 * entries. */
#include "heap/table.h"

#include "os/cpu.h"
#include "os/memory.h"

enum { FIRST_BUCKETS = 1024 };

static uint32_t *bucket_of(const struct table *table, uint64_t key)
{
    return &table->buckets[(hash_add(0, key) >> 32) * table->bucket_count >> 32];
}

static struct table_entry *find_from(const struct table *table, uint32_t number, uint64_t key)
{
    while (number && table_numbered(table, number)->key != key)
        number = table_numbered(table, number)->next;
    return number ? table_numbered(table, number) : NULL;
}

struct table_entry *table_find(const struct table *table, uint64_t key)
{
    return table->count ? find_from(table, *bucket_of(table, key), key) : NULL;
}

struct table_entry *table_find_next(const struct table *table, const struct table_entry *entry)
{
    return find_from(table, entry->next, entry->key);
}

static void put_in_bucket(struct table *table, uint32_t number)
{
    struct table_entry *entry = table_numbered(table, number);
    uint32_t *bucket = bucket_of(table, entry->key);
    entry->next = *bucket;
    *bucket = number;
}

/* Every entry is in use when the table grows. */
static bool double_buckets(struct table *table)
{
    size_t count = MAX(2 * table->bucket_count, FIRST_BUCKETS);
    uint32_t *buckets = count <= UINT32_MAX ? os_map(count * sizeof *buckets) : NULL;
    if (!buckets)
        return false;
    os_unmap(table->buckets, table->bucket_count * sizeof *buckets);
    table->buckets = buckets;
    table->bucket_count = count;
    for (uint32_t number = 1; number <= table->entries.count; number++)
        put_in_bucket(table, number);
    return true;
}

bool table_add(struct table *table, uint64_t key, uintptr_t value)
{
    uint32_t number = table->first_free;
    if (number)
        table->first_free = table_numbered(table, number)->next;
    else if ((table->count < table->bucket_count || double_buckets(table)) &&
             os_array_push(&table->entries, sizeof(struct table_entry)))
        number = (uint32_t)table->entries.count;
    else
        return false;
    *table_numbered(table, number) = (struct table_entry){key, value, .in_use = true};
    put_in_bucket(table, number);
    table->count++;
    return true;
}

/* Where the entry's number stands in its bucket, or the 0 that ends that. */
static uint32_t *link_to(const struct table *table, const struct table_entry *entry)
{
    uint32_t *link = bucket_of(table, entry->key);
    while (*link && table_numbered(table, *link) != entry)
        link = &table_numbered(table, *link)->next;
    return link;
}

void table_remove(struct table *table, struct table_entry *entry)
{
    uint32_t *link = link_to(table, entry), number = *link;
    *link = entry->next;
    *entry = (struct table_entry){.next = table->first_free};
    table->first_free = number;
    table->count--;
}

void table_free(struct table *table)
{
    os_array_free(&table->entries);
    os_unmap(table->buckets, table->bucket_count * sizeof *table->buckets);
    *table = (struct table){0};
}

bool table_is_sound(const struct table *table)
{
    size_t count = 0;
    for (size_t number = 1; number <= table->entries.count; number++) {
        const struct table_entry *entry = table_numbered(table, number);
        if (entry->in_use && *link_to(table, entry) != number)
            return false;
        count += entry->in_use;
    }
    return count == table->count;
}
