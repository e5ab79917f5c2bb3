/* The chase keeps its grey objects to itself, in a list of chunks. What other markers reach first
 * is left to the next pass. */
#include "collector/extensions/chase.h"

#include "collector/extensions/walk.h"
#include "os/memory.h"

enum { WORDS_PER_PIECE = 128, PIECES_PER_CLOCK = 32 };

/* Numbered from 1. */
struct waiter {
    size_t key;
    const struct trie_entry *entry;
    uint32_t next;
};

static struct {
    struct waiter *waiters;
    uint32_t *buckets; /* as many as there is room for waiters */
    size_t room, count;
    struct chunk *stack; /* linked by `riders` */
    size_t object, word; /* what is being scanned, or 0, and how far */
} chase;

static size_t index_bytes(void)
{
    return chase.room * (sizeof *chase.waiters + sizeof *chase.buckets);
}

bool chase_begin(size_t entries)
{
    chase.room = MIN(entries, UINT32_MAX - 1) + 1;
    chase.count = 0;
    chase.waiters = os_map(index_bytes());
    if (chase.waiters)
        chase.buckets = (uint32_t *)(chase.waiters + chase.room);
    return chase.waiters;
}

static uint32_t *bucket_of(size_t object)
{
    return &chase.buckets[(trie_hash(object) >> 32) * chase.room >> 32];
}

void chase_await(uintptr_t key, const struct trie_entry *entry)
{
    size_t object = heap_object_of(key);
    if (!object || chase.count + 1 == chase.room)
        return;
    chase.waiters[++chase.count] = (struct waiter){object, entry, *bucket_of(object)};
    *bucket_of(object) = (uint32_t)chase.count;
}

static void push(size_t object)
{
    if (!chase.stack || chase.stack->count == CHUNK_ENTRIES) {
        struct chunk *chunk = chunk_new();
        if (!chunk) {
            grey_overflow(parity_of(marking_word()));
            return;
        }
        chunk->riders = (struct cds_lfs_node *)chase.stack;
        chase.stack = chunk;
    }
    chase.stack->entries[chase.stack->count++] = object;
}

static size_t pop(void)
{
    struct chunk *chunk = chase.stack;
    if (!chunk)
        return 0;
    size_t object = chunk->entries[--chunk->count];
    if (!chunk->count) {
        chase.stack = (struct chunk *)chunk->riders;
        chunk_free(chunk);
    }
    return object;
}

void chase_from(uintptr_t word)
{
    unsigned state = marking_word();
    size_t object = heap_object_of(word);
    if (!object || !(heap_paint_at(object) & condemned_in(state)))
        return;
    marking_make_dirty(state);
    paint(heap.colours + object / GRANULE, painted_granules(heap_block_at(object)),
          black_in(state));
    push(object);
}

static void follow_if_ready(const struct trie_entry *entry)
{
    unsigned condemned = condemned_in(marking_word());
    if (!points_to_colour((uintptr_t)entry, condemned) &&
        !points_to_colour(peek(&entry->key), condemned))
        chase_from(peek(&entry->value));
}

static void wake_waiters(size_t object)
{
    for (uint32_t at = *bucket_of(object); at; at = chase.waiters[at].next)
        if (chase.waiters[at].key == object)
            follow_if_ready(chase.waiters[at].entry);
    if (heap_span_at(object)->class->layout == &layout_entry)
        follow_if_ready((const struct trie_entry *)(heap.base + object));
}

static void scan_piece(void)
{
    const struct block *span = heap_span_at(chase.object);
    const struct layout *layout = span->class->layout;
    const mf_word_ *words = (const mf_word_ *)(heap.base + chase.object);
    size_t count = layout->traced ? span_object_bytes(span) / WORD : 0;
    for (size_t end = MIN(chase.word + WORDS_PER_PIECE, count); chase.word < end; chase.word++)
        if (layout_traces(layout, chase.word))
            chase_from(peek(&words[chase.word]));
    if (chase.word == count)
        chase.object = chase.word = 0;
}

bool chase_some(uint64_t deadline)
{
    for (size_t pieces = 1; pieces % PIECES_PER_CLOCK || os_now() < deadline; pieces++) {
        if (!chase.object && !(chase.object = pop())) {
            os_unmap(chase.waiters, index_bytes());
            chase.waiters = NULL;
            return true;
        }
        if (!chase.word)
            wake_waiters(chase.object);
        scan_piece();
    }
    return false;
}

bool chase_is_on(void)
{
    return chase.waiters;
}
