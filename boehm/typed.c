/* Objects that are allocated with a descriptor. Each descriptor gets a kind, at its first use. */
#include "allocation.h"
#include "descriptors.h"

#include <stdlib.h>

enum { BUCKET_BITS = 8 };

/* Fixed once it is in a bucket, and never freed. */
struct entry {
    GC_descr descriptor;
    size_t period_words;
    struct mf_kind_ *kind;
    struct entry *next;
};

/* Every typed allocation looks here, so this table never grows and is read with no lock. */
static struct entry *_Atomic buckets[1 << BUCKET_BITS];

/* Threads that race may each add a kind for one descriptor, which does no harm. */
static NOINLINE struct mf_kind_ *add_kind(struct entry *_Atomic *bucket, GC_descr descriptor,
                                          size_t period_words)
{
    struct mf_kind_ *kind = descriptor_new_kind(descriptor, false, period_words);
    struct entry *entry = kind ? malloc(sizeof *entry) : NULL;
    if (!entry)
        return kind;
    *entry = (struct entry){descriptor, period_words, kind, atomic_load(bucket)};
    while (!atomic_compare_exchange_weak(bucket, &entry->next, entry))
        continue;
    return kind;
}

static void *allocate_typed(size_t bytes, GC_descr descriptor, size_t period_words)
{
    GC_word hash = (descriptor ^ descriptor >> 32 ^ period_words << 16) * 0x9e3779b97f4a7c15;
    struct entry *_Atomic *bucket = &buckets[hash >> (GC_WORDSZ - BUCKET_BITS)];
    const struct entry *entry = atomic_load(bucket);
    while (entry && (entry->descriptor != descriptor || entry->period_words != period_words))
        entry = entry->next;
    struct mf_kind_ *kind =
        likely(entry) ? entry->kind : add_kind(bucket, descriptor, period_words);
    return kind ? allocate_of_kind(kind, bytes) : allocation_failed(bytes);
}

void *GC_malloc_explicitly_typed(size_t bytes, GC_descr descriptor)
{
    return allocate_typed(bytes, descriptor, 0);
}

ALIAS(GC_malloc_explicitly_typed_ignore_off_page, GC_malloc_explicitly_typed);

void *GC_calloc_explicitly_typed(size_t count, size_t element_bytes, GC_descr descriptor)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, element_bytes, &bytes))
        return allocation_failed(SIZE_MAX);
    if (element_bytes % sizeof(GC_word))
        return GC_malloc(bytes);
    return allocate_typed(bytes, descriptor, count > 1 ? element_bytes / sizeof(GC_word) : 0);
}
