/* A cache with two planted faults, which docs/finding-faults.md tracks down. It reads commands from
 * standard input: "put N" stores N new keys, and "update N" gives the last N keys new values. */
#include <mayfly.h>

#include <stdio.h>
#include <string.h>

enum { SLOTS = 10000, VALUE_BYTES = 200 };

struct entry {
    struct entry *newer, *older;
    long key;
    char *value;
};
MF_TYPE(entry_type, struct entry, newer, older, value);

struct cache {
    struct entry *newest;
    struct entry *slots[SLOTS];
};
MF_TYPE(cache_type, struct cache, newest, slots);

static struct cache *cache;

static char *render(long key)
{
    char *text = mf_alloc_data(VALUE_BYTES);
    snprintf(text, VALUE_BYTES, "the value of %ld", key);
    return text;
}

/* The first fault: the entry that loses its slot stays on the list. */
static void put(long key)
{
    struct entry *entry = mf_new(&entry_type);
    entry->key = key;
    mf_store(&entry->value, render(key));
    if (mf_store(&entry->older, cache->newest))
        mf_store(&entry->older->newer, entry);
    mf_store(&cache->newest, entry);
    mf_store(&cache->slots[key % SLOTS], entry);
}

/* The second fault: a pointer is stored with a plain assignment. */
static void update(long key)
{
    struct entry *entry = cache->slots[key % SLOTS];
    entry->value = render(-key);
}

int main(void)
{
    mf_store(&cache, mf_new(&cache_type));
    char command[16];
    for (long count, keys = 0; scanf("%15s %ld", command, &count) == 2; fflush(stdout)) {
        for (long i = 0; i < count; i++) {
            if (strcmp(command, "put") == 0)
                put(keys++);
            else if (i < keys)
                update(keys - 1 - i);
        }
        printf("%ld keys\n", keys);
    }
}
