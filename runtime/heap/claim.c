/* A long hole becomes a run of adjacent cells. Short ones, and those of big cells, are chained into
 * one run. */
#include "heap/claim.h"

#include "os/assert.h"
#include "os/pause.h"
#include "os/sanitizers.h"

#include <string.h>

enum {
    SHORT_RUN = 256,
    LONG_HOLE = 2048, /* worth a run of its own */
    CHAIN_WINDOWS = 16,
    PREFETCH_BYTES = 4096,
    SMALL_PAGE = 4096,
};

/* The first granule in [at, end) that is free, or is not; otherwise `end`. It may read past that,
 * where another thread is painting. */
MF_UNCHECKED_ size_t find_granule(const uint8_t *colours, size_t at, size_t end, bool free)
{
    for (; at < end; at += VECTOR_BYTES) {
        byte_vector are_free = (byte_vector)(*(const byte_vector *)(colours + at) == FREE);
        unsigned lane = vector_first(free ? are_free : ~are_free);
        if (lane < VECTOR_BYTES)
            return MIN(at + lane, end);
    }
    return end;
}

ALWAYS_INLINE size_t whole_cells(const struct block *span, size_t granules)
{
    return (granules * span->reciprocal >> RECIPROCAL_SHIFT) * span->granules;
}

/* After reading colours: whether a sweep may have shown a cell half freed. The fence pairs with the
 * one in sweep_span. */
ALWAYS_INLINE bool may_be_torn(const struct block *span)
{
    atomic_thread_fence(memory_order_acquire);
    return contents_of(span) == SWEPT_IN_USE;
}

/* No marker reads a young cell before its thread's next answer, so this may follow the paint. */
ALWAYS_INLINE void zero(char *start, size_t bytes)
{
    if (bytes > SHORT_RUN) {
        memset(start, 0, bytes);
        return;
    }
#pragma GCC unroll 4
    for (size_t at = 0; at < bytes; at += GRANULE) {
        *(byte_vector *)(start + at) = (byte_vector){0};
        __asm__(""); /* or the compiler calls memset after all */
    }
}

/* For memory that is untouched, and so zero. If the program read it first, a page would fault
 * twice, and the second fault would interrupt the other cores. */
ALWAYS_INLINE void write_each_page(char *start, size_t bytes)
{
    for (char *at = start; at < start + bytes; at += SMALL_PAGE - (uintptr_t)at % SMALL_PAGE)
        *(volatile char *)at = 0;
}

/* A bit for each of 64 granules that is free. */
UNSANITIZED static inline uint64_t free_granules(const uint8_t *colours)
{
    const volatile byte_vector *vectors = (const byte_vector *)colours;
    uint64_t bits = 0;
#pragma GCC unroll 4
    for (size_t i = 0; i < 64 / VECTOR_BYTES; i++)
        bits |= vector_lane_bits((byte_vector)(vectors[i] == FREE)) << i * VECTOR_BYTES;
    return bits;
}

/* Free cells of a span, found in windows with a word of bits each, so that few branches depend on
 * the shape of the holes. */
struct free_cells {
    size_t start, length, window, per_bit; /* in granules */
    size_t windows;
    uint64_t bits[CHAIN_WINDOWS];
};

/* A window has as many whole cells as fit in 64 granules. */
ALWAYS_INLINE void find_small_cells(struct free_cells *free, const struct block *span, size_t cell,
                                    size_t end)
{
    const uint8_t *colours = heap.colours + span_offset(span) / GRANULE + free->start;
    size_t window = free->window = cell <= 2 ? 64 : whole_cells(span, 64);
    size_t length = free->length = MIN(end - free->start, CHAIN_WINDOWS * window);
    uint64_t starts = 1;
#pragma GCC unroll 6
    for (size_t shift = cell; shift < 64; shift *= 2)
        starts |= starts << shift;
    free->per_bit = 1;
    free->windows = 0;
    for (size_t at = 0; at < length; at += window)
        free->bits[free->windows++] =
            free_granules(colours + at) & starts & UINT64_MAX >> (64 - MIN(length - at, window));
}

/* Big cells are few, so it looks through the span for as many as would fit before `end`. */
ALWAYS_INLINE void find_big_cells(struct free_cells *free, const struct block *span, size_t cell,
                                  size_t end)
{
    const uint8_t *colours = heap.colours + span_offset(span) / GRANULE;
    size_t last = MIN(free->start + 64 * cell, span->class->span_cells * cell);
    uint64_t bits = 0, bit = 1;
    for (size_t at = free->start; at < last; at += cell, bit <<= 1)
        bits |= __atomic_load_n(&colours[at], __ATOMIC_RELAXED) == FREE ? bit : 0;
    uint64_t surplus = bits;
    for (size_t at = free->start; at < end; at += cell)
        surplus &= surplus - 1;
    free->per_bit = cell;
    free->window = 0;
    free->windows = 1;
    free->bits[0] = bits ^ surplus;
    free->length = (64 - (size_t)__builtin_clzll(free->bits[0] | 1)) * cell;
}

/* Zeroes, paints and links free cells from the granule `start` on, which begins one, and no more
 * than would fit before `*stop`. Returns the number of granules; 0 if the span is torn. */
ALWAYS_INLINE size_t chain_cells(const struct block *span, size_t cell, bool big, size_t start,
                                 size_t *stop, unsigned young)
{
    struct free_cells free;
    free.start = start;
    (big ? find_big_cells : find_small_cells)(&free, span, cell, *stop);
    if (unlikely(may_be_torn(span)) || !free.windows || !(free.bits[0] & 1))
        return 0;
    atomic_thread_fence(memory_order_release); /* pairs with heap_paint_at */

    char *memory = heap.base + span_offset(span) + start * GRANULE, *last = memory;
    uint8_t *colours = heap.colours + span_offset(span) / GRANULE + start;
    bool raw = span->class->layout->raw;
    size_t granules = 0;
    sanitizers_reuse(memory, free.length * GRANULE);
    for (size_t i = 0; i < free.windows; i++) {
        for (uint64_t left = free.bits[i]; left; granules += cell) {
            size_t at = bitmap_pop(&left) * free.per_bit;
            char *next = memory + at * GRANULE;
            for (size_t line = 0; !big && line < cell * GRANULE; line += CACHE_LINE)
                __builtin_prefetch(next + PREFETCH_BYTES + line, 1);
            *(mf_word_ *)last = (size_t)(next - last) - cell * GRANULE;
            if (!raw)
                zero(next, cell * GRANULE);
            paint(colours + at, big ? painted_granules(span) : cell, young);
            last = next;
        }
        memory += free.window * GRANULE;
        colours += free.window;
    }
    *(mf_word_ *)last = 0;
    *stop = (size_t)(last - heap.base - (ptrdiff_t)span_offset(span)) / GRANULE + cell;
    return granules;
}

/* The commonest sizes get loops of their own. */
ALWAYS_INLINE size_t chain_cells_by_size(const struct block *span, size_t start, size_t *stop,
                                         unsigned young)
{
    switch (span->granules) {
    case 1:
        return chain_cells(span, 1, false, start, stop, young);
    case 2:
        return chain_cells(span, 2, false, start, stop, young);
    case 3:
        return chain_cells(span, 3, false, start, stop, young);
    case 4:
        return chain_cells(span, 4, false, start, stop, young);
    default:
        return span->granules <= INLINE_CLASSES
                   ? chain_cells(span, span->granules, false, start, stop, young)
                   : chain_cells(span, span->granules, true, start, stop, young);
    }
}

ALWAYS_INLINE size_t find_cell(const struct block *span, size_t at, size_t end, bool free)
{
    const uint8_t *colours = heap.colours + span_offset(span) / GRANULE;
    if (!span->sparse)
        return find_granule(colours, at, end, free);
    while (at < end && (__atomic_load_n(&colours[at], __ATOMIC_RELAXED) == FREE) != free)
        at += span->granules;
    return at;
}

bool claim_next_hole(const struct block *span, struct hole *hole)
{
    size_t end = (size_t)span->class->span_cells * span->granules;
    hole->start = find_cell(span, hole->end, end, true);
    hole->end = find_cell(span, hole->start, end, false);
    return hole->start < end;
}

ALWAYS_INLINE void paint_cells(const struct block *span, size_t start, size_t stop, unsigned young)
{
    uint8_t *colours = heap.colours + span_offset(span) / GRANULE;
    atomic_thread_fence(memory_order_release); /* pairs with heap_paint_at */
    if (!span->sparse)
        paint(colours + start, stop - start, young);
    for (size_t at = start; span->sparse && at < stop; at += span->granules)
        paint(colours + at, 1, young);
}

struct claim claim_cells(struct block *span, size_t most_bytes, unsigned young)
{
    char *memory = heap.base + span_offset(span);
    size_t cell = span->granules;
    size_t end = span->class->span_cells * cell;
    size_t start =
        find_cell(span, atomic_load_explicit(&span->frontier, memory_order_relaxed), end, true);
    end = MIN(end, whole_cells(span, start + MAX(most_bytes / GRANULE, cell)));
    size_t stop = find_cell(span, start, end, false);
    if (start >= end || unlikely(may_be_torn(span)))
        return (struct claim){0};

    size_t granules = stop - start;
    /* A mark procedure may be called for a cell in a run, and must then find zeros. */
    bool chained = stop < end && (granules < LONG_HOLE / GRANULE || cell > INLINE_CLASSES) &&
                   !span->class->layout->procedure;
    if (chained) {
        stop = end;
        granules = chain_cells_by_size(span, start, &stop, young);
        if (!granules)
            return (struct claim){0};
    } else {
        paint_cells(span, start, stop, young);
        sanitizers_reuse(memory + start * GRANULE, granules * GRANULE);
        if (most_bytes && contents_of(span) != PRISTINE && !span->class->layout->raw)
            zero(memory + start * GRANULE, granules * GRANULE);
        else if (most_bytes && !span->class->layout->raw && span->class->bytes <= SMALL_PAGE)
            write_each_page(memory + start * GRANULE, granules * GRANULE);
    }
    pause_at(PAUSE_RUN_PAINTED);
    ASSERT_RULE(9, !heap_is_handed_out(span_offset(span) + start * GRANULE, young));
    atomic_store_explicit(&span->frontier, (uint32_t)stop, memory_order_release);
    span->counted += (uint32_t)(granules * GRANULE);
    return (struct claim){memory + start * GRANULE, memory + stop * GRANULE, granules * GRANULE,
                          chained};
}
