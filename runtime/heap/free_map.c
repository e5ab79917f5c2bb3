/* A bitmap for each state of a free block. The maps cover only what is below heap.top. */
#include "heap/free_map.h"

#include "os/assert.h"
#include "os/memory.h"

_Static_assert(HUGE_BLOCKS == HUGE_PAGE / BLOCK_BYTES, "a huge page is one word of a bitmap");

enum { STATES = 4 };

/* State `1 << i` has index `i` in these arrays. */
struct word {
    uint64_t in_state[STATES];
    uint64_t set_aside;
};

static struct {
    _Alignas(CACHE_LINE) struct word *words;
    size_t lowest_word[STATES];
    _Atomic size_t counts[STATES];
} map;

bool free_map_start(size_t reserved_blocks)
{
    map.words = os_map(reserved_blocks / HUGE_BLOCKS * sizeof *map.words);
    return map.words;
}

static void put_bits(size_t word, unsigned index, uint64_t bits, bool member)
{
    uint64_t *in_state = &map.words[word].in_state[index];
    uint64_t changed = bits & (member ? ~*in_state : *in_state);
    if (!changed)
        return;
    *in_state ^= changed;
    size_t change = (size_t)__builtin_popcountll(changed);
    size_t count = atomic_load_explicit(&map.counts[index], memory_order_relaxed);
    atomic_store_explicit(&map.counts[index], member ? count + change : count - change,
                          memory_order_relaxed);
    if (member)
        map.lowest_word[index] = MIN(map.lowest_word[index], word);
}

void free_map_put(struct extent extent, unsigned state)
{
    size_t end = extent_end(extent);
    ASSERT(!extent.blocks || (extent.first && end <= heap_top_block()));
    for (size_t block = extent.first; block < end; block = bitmap_next_word(block))
        for (unsigned i = 0; i < STATES; i++)
            put_bits(block / HUGE_BLOCKS, i, bitmap_bits_from(block, end), state >> i & 1);
}

void free_map_set_aside(struct extent extent, bool aside)
{
    size_t end = extent_end(extent);
    for (size_t block = extent.first; block < end; block = bitmap_next_word(block)) {
        uint64_t *bits = &map.words[block / HUGE_BLOCKS].set_aside;
        *bits =
            aside ? *bits | bitmap_bits_from(block, end) : *bits & ~bitmap_bits_from(block, end);
    }
}

void free_map_give_up_aside(size_t block)
{
    size_t end = block;
    while (end < heap_top_block() &&
           map.words[end / HUGE_BLOCKS].set_aside >> end % HUGE_BLOCKS & 1)
        end++;
    free_map_set_aside(extent_between(block, end), false);
}

uint64_t free_map_word(size_t page, unsigned states)
{
    const struct word *word = &map.words[page];
    uint64_t bits = 0;
    for (unsigned i = 0; i < STATES; i++)
        bits |= states >> i & 1 ? word->in_state[i] : 0;
    return states & EVEN_SET_ASIDE ? bits : bits & ~word->set_aside;
}

size_t free_map_find(unsigned states, size_t from, size_t end, bool member)
{
    for (; from < end; from = bitmap_next_word(from)) {
        uint64_t bits = free_map_word(from / HUGE_BLOCKS, states);
        bits = (member ? bits : ~bits) & bitmap_bits_from(from, end);
        if (bits)
            return round_down(from, HUGE_BLOCKS) + (size_t)__builtin_ctzll(bits);
    }
    return end;
}

size_t free_map_lowest(unsigned states)
{
    size_t top = heap_top_block() / HUGE_BLOCKS, lowest = top;
    for (unsigned i = 0; i < STATES; i++) {
        if (!(states >> i & 1) || !free_map_count(1U << i))
            continue;
        while (!map.words[map.lowest_word[i]].in_state[i])
            map.lowest_word[i]++;
        lowest = MIN(lowest, map.lowest_word[i]);
    }
    return lowest * HUGE_BLOCKS;
}

struct extent free_map_fit(unsigned states, size_t from, size_t below, size_t least, size_t most)
{
    for (size_t start; (start = free_map_find(states, from, below, true)) < below;) {
        from = free_map_find(states, start, MIN(heap_top_block(), start + most), false);
        if (from - start >= least)
            return extent_between(start, from);
    }
    return (struct extent){0, 0};
}

size_t free_map_count(unsigned states)
{
    size_t count = 0;
    for (unsigned i = 0; i < STATES; i++)
        if (states >> i & 1)
            count += atomic_load_explicit(&map.counts[i], memory_order_relaxed);
    return count;
}

bool free_map_is_sound(void)
{
    for (unsigned i = 0; i < STATES; i++) {
        size_t count = 0;
        for (size_t page = 0; page < heap_top_block() / HUGE_BLOCKS; page++) {
            uint64_t bits = map.words[page].in_state[i];
            uint64_t others = free_map_word(page, (ANY_FREE ^ 1U << i) | EVEN_SET_ASIDE);
            if (bits & others || (bits && page < map.lowest_word[i]))
                return false;
            count += (size_t)__builtin_popcountll(bits);
        }
        if (count != free_map_count(1U << i))
            return false;
    }
    return true;
}
