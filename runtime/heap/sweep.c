/* Sweeps colours a vector at a time, and hands the spans on. */
#include "heap/sweep.h"

#include "heap/allocator.h"
#include "os/memory.h"
#include "os/pause.h"
#include "os/sanitizers.h"

/* A span with a smaller share of holes is not worth allocating from. */
enum { HOLE_SHARE = 8 };

static struct {
    /* Set by sweep_begin, and fixed while `left` is not 0. */
    _Alignas(CACHE_LINE) unsigned condemned;
    bool thrifty;
    uint64_t *planned;
    _Atomic size_t words;

    _Atomic uint64_t *todo;       /* a sweeper claims a word of spans by exchanging it */
    _Atomic size_t hints[SHARDS]; /* where to start looking for one */
    _Alignas(CACHE_LINE) _Atomic size_t left; /* words that are not yet finished */
    _Atomic size_t black_bytes;
    _Atomic uint64_t freed; /* since the start */
} sweep;

bool sweep_start(void)
{
    size_t words = bitmap_words(mf_the_heap_.bytes / BLOCK_BYTES);
    sweep.planned = os_map(words * sizeof *sweep.planned);
    sweep.todo = os_map(words * sizeof *sweep.todo);
    return sweep.planned && sweep.todo;
}

void sweep_begin(unsigned condemned, bool thrifty)
{
    sweep.condemned = condemned;
    sweep.thrifty = thrifty;
    heap_lock();
    size_t words = spans_take_for_sweep(condemned, sweep.planned);
    heap_unlock();
    size_t left = 0;
    for (size_t word = 0; word < words; word++)
        left += sweep.planned[word] != 0;
    atomic_store_explicit(&sweep.black_bytes, 0, memory_order_relaxed);
    for (unsigned shard = 0; shard < SHARDS; shard++)
        atomic_store_explicit(&sweep.hints[shard], 0, memory_order_relaxed);
    atomic_store_explicit(&sweep.words, words, memory_order_relaxed);
    atomic_store_explicit(&sweep.left, left, memory_order_relaxed);
    /* Pairs with the exchange in sweep_next. */
    for (size_t word = 0; word < words; word++)
        if (sweep.planned[word])
            atomic_store_explicit(&sweep.todo[word], sweep.planned[word], memory_order_release);
}

/* Clears the condemned bits of a block that nobody else is painting, and counts what is left. A
 * lane counts to 128 at most. */
UNSANITIZED static size_t sweep_block(uint8_t *colours, unsigned condemned)
{
    byte_vector *vectors = (byte_vector *)colours;
    byte_vector keep = (byte_vector){0} + (uint8_t)~condemned;
    byte_vector freed = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_GRANULES / VECTOR_BYTES; i++) {
        byte_vector kept = vectors[i] & keep;
        vectors[i] = kept;
        freed -= (byte_vector)(kept == FREE);
    }
    return BLOCK_GRANULES - vector_sum(freed);
}

/* Threads are painting the holes of this block, so only the bytes that die may be written. */
UNSANITIZED static size_t sweep_block_in_use(uint8_t *colours, unsigned condemned)
{
    byte_vector black = {0};
    for (uint8_t *at = colours; at < colours + BLOCK_GRANULES; at += VECTOR_BYTES) {
        byte_vector painted = *(volatile byte_vector *)at;
        byte_vector dead = (byte_vector)((painted & (uint8_t)condemned) != 0);
        black -= (byte_vector)((painted & (uint8_t)(ANY_BLACK & ~condemned)) != 0);
        if (vector_first(dead) == VECTOR_BYTES)
            continue;
        pause_at(PAUSE_SWEEP_READ_COLOURS);
        for (size_t lane = 0; lane < VECTOR_BYTES; lane++)
            if (dead[lane])
                __atomic_store_n(at + lane, FREE, __ATOMIC_RELAXED);
    }
    return vector_sum(black);
}

/* Reads one byte a cell, and writes only those that die. Returns the cells that are black. */
UNSANITIZED static size_t sweep_sparse(const struct block *span, uint8_t *colours,
                                       unsigned condemned)
{
    size_t black = 0;
    for (size_t cell = 0; cell < span->class->span_cells; cell++, colours += span->granules) {
        unsigned colour = __atomic_load_n(colours, __ATOMIC_RELAXED);
        uint8_t nowhere;
        __atomic_store_n(colour & condemned ? colours : &nowhere, FREE, __ATOMIC_RELAXED);
        black += (colour & ANY_BLACK & ~condemned) != 0;
    }
    return black;
}

/* This comes first: once a cell's colour is cleared, a thread may claim it. */
static NOINLINE void tell_sanitizers(const struct block *span)
{
    size_t cell = span->large ? (size_t)span->blocks * BLOCK_BYTES : span->class->bytes;
    size_t end = span_offset(span) + span->class->span_cells * cell;
    for (size_t dead = span_offset(span), at = dead; dead < end; dead = at += cell) {
        while (at < end && heap_paint_at(at) & sweep.condemned)
            at += cell;
        if (at > dead)
            sanitizers_free(heap.base + dead, at - dead);
    }
}

/* Returns the bytes of the span that are black. */
static size_t sweep_span(struct block *span, bool in_use)
{
    uint8_t *colours = heap.colours + span_offset(span) / GRANULE;
    if (!span->class)
        return 0;
    if (sanitizers_are_present())
        tell_sanitizers(span);
    if (span->sparse)
        return sweep_sparse(span, colours, sweep.condemned) *
               (span->large ? (size_t)span->blocks * BLOCK_BYTES : span->class->bytes);
    if (in_use) {
        /* Pairs with the fence in may_be_torn. */
        set_wear(span, SWEPT_IN_USE);
        atomic_thread_fence(memory_order_release);
    }
    size_t granules = 0;
    for (size_t block = 0; block < span->blocks; block++, colours += BLOCK_GRANULES)
        granules += in_use ? sweep_block_in_use(colours, sweep.condemned)
                           : sweep_block(colours, sweep.condemned);
    return granules * GRANULE;
}

/* Returns by how much the used bytes fell; that may be less than nothing. */
static size_t hand_on(struct block *span, size_t black_bytes)
{
    size_t counted = span->large ? (size_t)span->blocks * BLOCK_BYTES : span->counted;
    if (!black_bytes) {
        spans_free(span);
        return counted;
    }
    if (span->large) {
        spans_settle(span, sweep.condemned, false);
        return 0;
    }
    size_t room = span->class->span_cells * span->class->bytes;
    size_t holes = room - black_bytes;
    bool reusable = holes && (sweep.thrifty || holes >= room / HOLE_SHARE);
    span->counted = (uint32_t)(reusable ? black_bytes : room);
    spans_settle(span, sweep.condemned, reusable);
    return counted - span->counted;
}

static void sweep_word(size_t word, uint64_t spans)
{
    struct block *blocks = &heap.blocks[word * 64];
    size_t black_bytes[64];
    size_t all_black = 0;
    uint64_t finished = 0;
    while (spans) {
        unsigned i = bitmap_pop(&spans);
        bool in_use = spans_touched_by(&blocks[i], ANY_YOUNG & ~sweep.condemned);
        all_black += black_bytes[i] = sweep_span(&blocks[i], in_use);
        finished |= (uint64_t)!in_use << i;
    }
    /* Downwards, so that the lists of spans with holes run upwards. */
    size_t freed = 0;
    heap_lock();
    for (unsigned i = 64; i--;)
        if (finished >> i & 1)
            freed += hand_on(&blocks[i], black_bytes[i]);
    heap_unlock();
    atomic_fetch_add_explicit(&sweep.freed, freed, memory_order_release);
    atomic_fetch_add_explicit(&sweep.black_bytes, all_black, memory_order_relaxed);
}

static bool sweep_next(bool steal)
{
    if (sweep_is_done())
        return false;
    size_t words = atomic_load_explicit(&sweep.words, memory_order_relaxed);
    unsigned shard = os_shard();
    size_t word = atomic_load_explicit(&sweep.hints[shard], memory_order_relaxed);
    for (size_t tried = 0; tried < words; tried++, word++) {
        word = word < words ? word : 0;
        if (!atomic_load_explicit(&sweep.todo[word], memory_order_relaxed) ||
            (!steal && pages_shard_of(word * 64) != shard))
            continue;
        uint64_t spans = atomic_exchange_explicit(&sweep.todo[word], 0, memory_order_acquire);
        if (!spans)
            continue;
        pause_at(PAUSE_SWEEP_CLAIMED);
        atomic_store_explicit(&sweep.hints[shard], word + 1, memory_order_relaxed);
        sweep_word(word, spans);
        /* Pairs with sweep_is_done. */
        atomic_fetch_sub_explicit(&sweep.left, 1, memory_order_release);
        return true;
    }
    return false;
}

bool sweep_some(void)
{
    return sweep_next(true);
}

bool sweep_own(void)
{
    return sweep_next(false);
}

size_t sweep_large_now(struct block *span)
{
    size_t bytes = (size_t)span->blocks * BLOCK_BYTES;
    sanitizers_free(heap.base + span_offset(span), bytes);
    __atomic_store_n(&heap.colours[span_offset(span) / GRANULE], FREE, __ATOMIC_RELAXED);
    heap_lock();
    spans_free_unswept(span);
    heap_unlock();
    return bytes;
}

void sweep_count_freed(size_t bytes)
{
    atomic_fetch_add_explicit(&sweep.freed, bytes, memory_order_release);
}

bool sweep_is_done(void)
{
    return !atomic_load_explicit(&sweep.left, memory_order_acquire);
}

size_t sweep_black_bytes(void)
{
    return atomic_load_explicit(&sweep.black_bytes, memory_order_relaxed);
}

uint64_t sweep_freed_bytes(void)
{
    return atomic_load_explicit(&sweep.freed, memory_order_acquire);
}

size_t sweep_used_bytes(void)
{
    /* In this order, what was freed is also in the total. */
    uint64_t freed = sweep_freed_bytes();
    return allocator_total() - freed;
}
