/* Which blocks are free, and what state their memory is in. Calls need the heap lock, unless they
 * say otherwise. A set of states is their bitwise or. */
#ifndef MAYFLY_HEAP_FREE_MAP_H
#define MAYFLY_HEAP_FREE_MAP_H

#include "heap/bitmap.h"
#include "heap/heap.h"

/* A block that is not free has none of these. */
enum block_state {
    COLD = 1,     /* not in memory */
    PREPARED = 2, /* in a huge page that was faulted in ahead for small objects; not used since */
    WARM = 4,     /* used before, and so taken to be in memory */
    UNZEROED = 8, /* the same, but waiting to be zeroed in the background */
};
enum {
    NOT_FREE = 0,
    RESIDENT = PREPARED | WARM | UNZEROED,
    ANY_FREE = COLD | RESIDENT,
    /* Searches pass over blocks that are set aside, unless their set has this. */
    EVEN_SET_ASIDE = 16,
};

/* The map has one word for each huge page. */
enum { HUGE_BLOCKS = 64 };

struct extent {
    uint32_t first, blocks;
};

ALWAYS_INLINE size_t extent_end(struct extent extent)
{
    return (size_t)extent.first + extent.blocks;
}

ALWAYS_INLINE struct extent extent_between(size_t first, size_t end)
{
    return (struct extent){(uint32_t)first, (uint32_t)(end - first)};
}

/* A bit for each block of an extent that lies within one huge page. */
ALWAYS_INLINE uint64_t extent_bits(struct extent extent)
{
    return bitmap_bits_from(extent.first, extent_end(extent));
}

bool free_map_start(size_t reserved_blocks);

/* `state` is one state, or NOT_FREE. */
void free_map_put(struct extent extent, unsigned state);
/* Free blocks that follow a growing object are set aside for it, whatever their state. */
void free_map_set_aside(struct extent extent, bool aside);
/* Undoes that for the blocks that are set aside from `block` on, up to the first that is not. */
void free_map_give_up_aside(size_t block);

/* A bit for each block of the huge page that is in one of the states. */
uint64_t free_map_word(size_t page, unsigned states);
/* The first block in [from, end) that is in one of the states, or is not; otherwise `end`. */
size_t free_map_find(unsigned states, size_t from, size_t end, bool member);
/* No block below this is in one of the states. */
size_t free_map_lowest(unsigned states);
/* The first `least` to `most` adjacent blocks in the states that start in [from, below), or
 * none. */
struct extent free_map_fit(unsigned states, size_t from, size_t below, size_t least, size_t most);

/* The number of blocks in the states, set aside or not. Needs no lock. */
size_t free_map_count(unsigned states);

/* For checking: no block is in two states, and the counts are right. */
bool free_map_is_sound(void);

#endif
