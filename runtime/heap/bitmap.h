/* Plain bitmaps, as arrays of 64-bit words. */
#ifndef MAYFLY_HEAP_BITMAP_H
#define MAYFLY_HEAP_BITMAP_H

#include "os/cpu.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

static inline size_t bitmap_words(size_t bits)
{
    return (bits + 63) / 64;
}

static inline bool bitmap_get(const uint64_t *map, size_t bit)
{
    return map[bit / 64] >> bit % 64 & 1;
}

static inline void bitmap_put(uint64_t *map, size_t bit, bool value)
{
    map[bit / 64] = (map[bit / 64] & ~(UINT64_C(1) << bit % 64)) | (uint64_t)value << bit % 64;
}

/* For a loop over the bits [from, end), a word at a time: those that lie in the word of `from`, and
 * where the next word begins. */
static inline uint64_t bitmap_bits_from(size_t from, size_t end)
{
    return UINT64_MAX >> (64 - MIN(end - from, 64)) << from % 64;
}

static inline size_t bitmap_next_word(size_t from)
{
    return (from | 63) + 1;
}

/* The first bit in [from, end) that equals `value`, or `end`. */
static inline size_t bitmap_find(const uint64_t *map, size_t from, size_t end, bool value)
{
    for (; from < end; from = bitmap_next_word(from)) {
        uint64_t word = (value ? map[from / 64] : ~map[from / 64]) >> from % 64;
        if (word) {
            from += (size_t)__builtin_ctzll(word);
            break;
        }
    }
    return from < end ? from : end;
}

/* Takes the lowest set bit out of a word that has one, and returns its index. */
ALWAYS_INLINE unsigned bitmap_pop(uint64_t *word)
{
    unsigned bit = (unsigned)__builtin_ctzll(*word);
    *word &= *word - 1;
    return bit;
}

ALWAYS_INLINE unsigned bitmap_pop_highest(uint64_t *word)
{
    unsigned bit = 63 - (unsigned)__builtin_clzll(*word);
    *word ^= UINT64_C(1) << bit;
    return bit;
}

#endif
