/* What the loops that scan memory for pointers share. */
#ifndef MAYFLY_GREY_VIEW_H
#define MAYFLY_GREY_VIEW_H

#include "grey/marking.h"
#include "heap/heap.h"

/* Copies of what a loop reads. A store to a colour could alias the originals. */
struct view {
    uintptr_t base, mask;
    size_t top;
    uint8_t *colours;
    const struct block *blocks;
    unsigned condemned, black;
    bool beside_allocation;
};

ALWAYS_INLINE struct view view_under(unsigned word)
{
    return (struct view){(uintptr_t)heap.base, mf_the_heap_.pointer_mask,
                         heap_top(),           heap.colours,
                         heap.blocks,          condemned_in(word),
                         black_in(word),       word & MARKING_BESIDE_ALLOCATION};
}

/* Which of up to 64 words have an upper half like an address in the heap. Most words of a wide
 * object have not. It may read three words more. */
ALWAYS_INLINE uint64_t candidates_among(const struct view *view, const volatile mf_word_ *words,
                                        size_t count)
{
    typedef uint32_t unsigned_vector __attribute__((vector_size(sizeof(int_vector))));
    const volatile int_vector *pairs = (const volatile int_vector *)words;
    /* Shifted, so that the range starts at the least int. */
    uint32_t shift = (uint32_t)(view->base >> 32) + (1U << 31);
    int32_t last = (int32_t)((uint32_t)((view->base + view->top) >> 32) - shift);
    uint64_t others = 0;
    for (size_t i = (count + 3) / 4; i--;) {
        int_vector halves = vector_upper_halves(pairs[2 * i], pairs[2 * i + 1]);
        halves = (int_vector)(((unsigned_vector)halves & (uint32_t)(view->mask >> 32)) - shift);
        others = others << 4 | vector_bits(halves > last);
    }
    return ~others & UINT64_MAX >> (64 - count);
}

#endif
