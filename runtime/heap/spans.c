/* Keeps track of spans, in bitmaps over their first blocks. */
#include "heap/spans.h"

#include "heap/trim.h"
#include "heap/written.h"
#include "os/memory.h"

#include <stdlib.h>

/* Written under the heap lock, and read also without it. */
static _Atomic uint64_t *touched[2], *settled;

bool spans_start(size_t reserved_blocks)
{
    size_t words = bitmap_words(reserved_blocks);
    settled = os_map(3 * words * sizeof *settled);
    if (!settled)
        return false;
    touched[0] = settled + words;
    touched[1] = settled + 2 * words;
    return true;
}

/* Pairs with the release in put_word, so that a span is whole when its bit is seen. */
static uint64_t get_word(_Atomic uint64_t *map, size_t word)
{
    return atomic_load_explicit(&map[word], memory_order_acquire);
}

static void put_word(_Atomic uint64_t *map, size_t word, uint64_t bits)
{
    atomic_store_explicit(&map[word], bits, memory_order_release);
}

static void put(_Atomic uint64_t *map, const struct block *span, bool value)
{
    uint64_t bits = get_word(map, span->first / 64);
    bitmap_put(&bits, span->first % 64, value);
    put_word(map, span->first / 64, bits);
}

struct block *spans_format(struct extent extent, struct cell_class *class)
{
    struct block *span = &heap.blocks[extent.first];
    size_t granules = class->bytes / GRANULE;
    written_expect(extent);
    for (struct block *block = span; block < span + extent.blocks; block++) {
        block->pointers = class->pointers;
        block->reciprocal = granules ? (uint32_t)((1U << RECIPROCAL_SHIFT) / granules + 1) : 0;
        block->granules = (uint16_t)MAX(granules, 1);
        block->first = extent.first;
        if (wear_of(block) != PRISTINE)
            set_wear(span, USED);
        block->large = !granules;
        block->sparse = !granules || (!class->pointers && class->bytes > MF_INLINE_BYTES_);
    }
    span->blocks = extent.blocks;
    span->counted = 0;
    span->next = 0;
    atomic_store_explicit(&span->frontier, 0, memory_order_relaxed);
    /* Pairs with the acquire in spans_next: a block in reserve is already in a bitmap. */
    __atomic_store_n(&span->class, class, __ATOMIC_RELEASE);
    /* For the fence before painting, which ThreadSanitizer cannot see. */
    for (uint32_t block = 0; block < extent.blocks; block++)
        sanitizers_give(span + block);
    return span;
}

void spans_touch(struct block *span, unsigned young)
{
    put(touched[parity_of(young)], span, true);
}

struct block *spans_take_holed(struct cell_class *class, unsigned young, size_t bytes, bool steal)
{
    for (unsigned i = 0, own = os_shard(); i < (steal ? SHARDS : 1); i++) {
        _Atomic uint32_t *list = &class->holed[(own + i) % SHARDS];
        uint32_t first = atomic_load_explicit(list, memory_order_relaxed);
        if (!first)
            continue;
        struct block *span = &heap.blocks[first];
        for (size_t found = 0;; span = &heap.blocks[span->next]) {
            spans_touch(span, young);
            found += class->span_cells * class->bytes - span->counted;
            if (found >= bytes || !span->next)
                break;
        }
        atomic_store_explicit(list, span->next, memory_order_relaxed);
        span->next = 0;
        return &heap.blocks[first];
    }
    return NULL;
}

bool spans_have_holes(const struct cell_class *class)
{
    for (unsigned shard = 0; shard < SHARDS; shard++)
        if (atomic_load_explicit(&class->holed[shard], memory_order_relaxed))
            return true;
    return false;
}

struct block *spans_take_fresh(struct extent extent, struct cell_class *class, unsigned young)
{
    if (!extent.blocks)
        return NULL;
    struct block *span = spans_format(extent, class);
    spans_touch(span, young);
    return span;
}

void spans_reserve(struct extent extent, unsigned young)
{
    for (uint32_t index = extent.first; index < extent.first + extent.blocks; index++) {
        struct block *block = &heap.blocks[index];
        block->first = index;
        block->blocks = 1;
        block->counted = 0;
        block->class = NULL;
        spans_touch(block, young);
    }
}

static void close_span(const struct block *span, unsigned parity)
{
    if (span->class && span->class->open[parity] == span->first)
        span->class->open[parity] = 0;
}

static void free_finalizers(struct block *span)
{
    void **groups = atomic_exchange(&span->finalizers, NULL);
    for (size_t cell = 0; cell < span->class->span_cells; cell += FINALIZER_GROUP)
        free(groups[cell / FINALIZER_GROUP]);
    free(groups);
}

void spans_free(struct block *span)
{
    if (atomic_load_explicit(&span->finalizers, memory_order_relaxed))
        free_finalizers(span);
    close_span(span, 0);
    close_span(span, 1);
    put(settled, span, false);
    if (span->class)
        written_note_old(span, false);
    _Atomic uint32_t *pins = atomic_load_explicit(&span->pins, memory_order_relaxed);
    if (pins) {
        free(pins);
        atomic_store_explicit(&span->pins, NULL, memory_order_relaxed);
    }
    trim_take_back_all(span);
    span->class = NULL;
    pages_give((struct extent){span->first, span->blocks});
}

void spans_free_unswept(struct block *span)
{
    put(touched[0], span, false);
    put(touched[1], span, false);
    spans_free(span);
}

void spans_settle(struct block *span, unsigned swept_young, bool has_holes)
{
    close_span(span, parity_of(swept_young));
    put(settled, span, true);
    written_note_old(span, true);
    set_wear(span, USED);
    atomic_store_explicit(&span->frontier, 0, memory_order_relaxed);
    if (has_holes) {
        _Atomic uint32_t *list = &span->class->holed[pages_shard_of(span->first)];
        span->next = atomic_load_explicit(list, memory_order_relaxed);
        atomic_store_explicit(list, span->first, memory_order_relaxed);
    }
}

size_t spans_take_for_sweep(unsigned condemned, uint64_t *todo)
{
    bool full = condemned & ANY_BLACK;
    if (full)
        for (struct cell_class *class = layout_all_classes(); class; class = class->next)
            for (unsigned shard = 0; shard < SHARDS; shard++)
                atomic_store_explicit(&class->holed[shard], 0, memory_order_relaxed);
    _Atomic uint64_t *young = touched[parity_of(condemned)];
    size_t words = bitmap_words(heap_top() / BLOCK_BYTES);
    for (size_t word = 0; word < words; word++) {
        todo[word] = get_word(young, word) | (full ? get_word(settled, word) : 0);
        put_word(young, word, 0);
    }
    return words;
}

bool spans_touched_by(const struct block *span, unsigned young)
{
    return get_word(touched[parity_of(young)], span->first / 64) >> span->first % 64 & 1;
}

struct extent spans_gap_around(size_t block)
{
    /* Far enough for any nursery that stays in cache. */
    enum { WORDS = 16 };
    size_t word = block / 64;
    if (get_word(settled, word) >> block % 64 & 1)
        return (struct extent){0, 0};
    size_t last_word = MIN(word + WORDS, bitmap_words(heap_top() / BLOCK_BYTES) - 1);
    uint64_t above = get_word(settled, word) & UINT64_MAX << block % 64 << 1;
    while (!above && word < last_word)
        above = get_word(settled, ++word);
    size_t end = word * 64 + (above ? bitmap_pop(&above) : 64);

    word = block / 64;
    uint64_t below = get_word(settled, word) & UINT64_MAX >> (63 - block % 64);
    while (!below && word && word + WORDS > block / 64)
        below = get_word(settled, --word);
    /* With nothing found, a large object may still reach in from further down. */
    size_t first = word ? block : 1;
    if (below) {
        first = word * 64 + 63 - (size_t)__builtin_clzll(below);
        /* An object that grows in place would bring old slots into the free blocks after it. */
        first = heap.blocks[first].growable ? block : first + heap.blocks[first].blocks;
    }
    return (struct extent){(uint32_t)first, (uint32_t)(end - first)};
}

struct block *spans_next(size_t block, unsigned colours)
{
    uint64_t wanted = UINT64_MAX << block % 64;
    for (size_t word = block / 64; word < bitmap_words(heap_top() / BLOCK_BYTES); word++) {
        uint64_t bits = (colours & (YOUNG_0 | ANY_BLACK) ? get_word(touched[0], word) : 0) |
                        (colours & (YOUNG_1 | ANY_BLACK) ? get_word(touched[1], word) : 0) |
                        (colours & ANY_BLACK ? get_word(settled, word) : 0);
        for (bits &= wanted; bits;) {
            struct block *span = &heap.blocks[word * 64 + bitmap_pop(&bits)];
            if (__atomic_load_n(&span->class, __ATOMIC_ACQUIRE))
                return span;
        }
        wanted = UINT64_MAX;
    }
    return NULL;
}
