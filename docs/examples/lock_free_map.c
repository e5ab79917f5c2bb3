/* A lock-free map, with no hazard pointers, epochs or tags.
 *
 * A bucket is an immutable list, and a change swaps in a new head. A node cannot be reused while
 * any thread can see it, so a reader needs no protection and a CAS meets no ABA. */
#include <mayfly.h>

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUCKETS = 256, THREADS = 4, KEYS = 1000, ROUNDS = 50 };

struct node {
    struct node *next;
    long key, value;
};
MF_TYPE(node_type, struct node, next);

struct map {
    struct node *buckets[BUCKETS];
};
MF_TYPE(map_type, struct map, buckets);

static struct node *cons(long key, long value, struct node *next)
{
    struct node *node = mf_new(&node_type);
    if (!node)
        abort();
    node->key = key;
    node->value = value;
    mf_store(&node->next, next);
    return node;
}

static struct node *find(struct node *list, long key)
{
    while (list && list->key != key)
        list = list->next;
    return list;
}

/* Copies what comes before `node`, and shares what follows it. */
static struct node *without(struct node *list, const struct node *node)
{
    return list == node ? list->next : cons(list->key, list->value, without(list->next, node));
}

static struct node **bucket_of(struct map *map, long key)
{
    return &map->buckets[(unsigned long)key % BUCKETS];
}

/* An absent key has the value 0. */
static long map_get(struct map *map, long key)
{
    const struct node *node = find(mf_load(bucket_of(map, key)), key);
    return node ? node->value : 0;
}

/* Adds to the key's value, and removes the key if that makes it 0. */
static void map_add(struct map *map, long key, long amount)
{
    struct node *seen = mf_load(bucket_of(map, key));
    struct node *changed;
    do {
        const struct node *old = find(seen, key);
        long value = amount + (old ? old->value : 0);
        changed = old ? without(seen, old) : seen;
        if (value)
            changed = cons(key, value, changed);
    } while (!mf_cas(bucket_of(map, key), &seen, changed));
}

/* Each round adds 1 to the odd keys, and makes the even ones come and go. */
static void *count(void *map)
{
    for (int round = 0; round < ROUNDS; round++) {
        for (long key = 0; key < KEYS; key++)
            map_add(map, key, 1);
        for (long key = 0; key < KEYS; key += 2)
            map_add(map, key, -1);
    }
    return NULL;
}

int main(void)
{
    struct map *map = mf_new(&map_type);
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, count, map);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);

    int wrong = 0;
    for (long key = 0; key < KEYS; key++)
        wrong += map_get(map, key) != key % 2 * THREADS * ROUNDS;
    printf("%d of %d keys have a wrong count\n", wrong, KEYS);
    return wrong != 0;
}
