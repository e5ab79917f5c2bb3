/* A lock-free hash map that all threads share. Chains never change: an update copies one as far as
 * its key and swings the bucket with a CAS. An operation is a look-up or, one time in two, an
 * update. Updates add, so their order does not change the checksum. */
#include "grace.h"
#include "programs.h"

enum { OPERATIONS = 5000000, ENTRIES = 1000000, COUNTERS = 6, STEP_OPERATIONS = 16 };

struct entry {
    struct entry *next;
    size_t key;
    uint64_t counters[COUNTERS]; /* all equal, unless the entry was freed too early */
};
TYPE(entry_type, struct entry, next);

/* Set before the threads meet. */
static struct entry **buckets;
static size_t keys;

static struct entry **bucket_of(size_t key)
{
    return &buckets[(key * 0x9e3779b97f4a7c15 >> 32) * (keys / 2 + 1) >> 32];
}

static struct entry *new_entry(size_t key, uint64_t count, struct entry *next)
{
    struct entry *entry = NEW(entry_type);
    entry->key = key;
    for (unsigned i = 0; i < COUNTERS; i++)
        entry->counters[i] = count;
    STORE(&entry->next, next);
    return entry;
}

static struct entry *copy_and_add(const struct entry *chain, size_t key, uint64_t amount)
{
    if (chain->key == key)
        return new_entry(key, chain->counters[0] + amount, chain->next);
    return new_entry(chain->key, chain->counters[0], copy_and_add(chain->next, key, amount));
}

static void retire_up_to(const struct thread *thread, struct entry *chain, size_t key)
{
    for (bool done = !PEER_FREES; !done; chain = chain->next) {
        done = chain->key == key;
        grace_retire(thread, chain);
    }
}

static void update(const struct thread *thread, size_t key, uint64_t amount)
{
    struct entry **bucket = bucket_of(key), *old = LOAD(bucket);
    for (;;) {
        struct entry *copy = copy_and_add(old, key, amount);
        if (CAS(bucket, &old, copy))
            break;
        retire_up_to(thread, copy, key);
    }
    retire_up_to(thread, old, key);
}

static const struct entry *look_up(size_t key)
{
    const struct entry *entry = LOAD(bucket_of(key));
    while (entry->key != key)
        entry = entry->next;
    return entry;
}

static void fill_map(const struct thread *thread)
{
    keys = live_share(thread, ENTRIES) * thread->count;
    STORE(&buckets, NEW_POINTERS(keys / 2 + 1));
    for (size_t key = 0; key < keys; key++)
        STORE(bucket_of(key), new_entry(key, key, *bucket_of(key)));
    if (PEER_FREES)
        grace_start(thread->count);
}

static void operate(struct thread *thread)
{
    size_t key = random_below(thread, keys);
    if (random_below(thread, 2)) {
        update(thread, key, random_bits(thread));
    } else {
        const struct entry *entry = look_up(key);
        check(thread, entry->counters[0] - entry->counters[COUNTERS - 1]);
    }
}

void run_map(struct thread *thread)
{
    size_t operations = work_share(thread, OPERATIONS);
    if (thread->index == 0)
        fill_map(thread);
    start_timing(thread);
    for (size_t i = 0; i < operations; i++) {
        operate(thread);
        if (PEER_FREES && i % STEP_OPERATIONS == 0)
            grace_pass(thread);
        end_operation(thread, i, STEP_OPERATIONS);
    }
    if (PEER_FREES)
        grace_leave(thread);
    stop_timing(thread);
    for (size_t key = thread->index; key < keys; key += thread->count)
        check(thread, look_up(key)->counters[0]);
}
