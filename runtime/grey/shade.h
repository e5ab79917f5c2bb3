/* Shading, and the one word that says what the colours mean now (rule 5).
 *
 * To shade an object is to paint it black and, if it can hold pointers, to note it in a chunk. A
 * condemned object goes to the running cycle's grey set, and a newborn to the next one's. */
#ifndef MAYFLY_GREY_SHADE_H
#define MAYFLY_GREY_SHADE_H

#include "grey/grey_set.h"
#include "heap/heap.h"
#include "os/pause.h"

/* The marking word: the condemned colours in bits 0-7, the current black in bits 8-15 (none while
 * the barrier is off), and these. With neither CLEAN nor DONE, it is "dirty". */
enum {
    MARKING_CLEAN = 1 << 16, /* nothing condemned was shaded since the grey set was drained */
    MARKING_DONE = 1 << 17,  /* whatever is still condemned is dead */
    MARKING_IGNORES_NEWBORNS = 1 << 18, /* the next cycle is full, so newborns need no shading */
    MARKING_REMEMBERS_SLOTS =
        1 << 19, /* the barrier may make a slot grey instead of a young value black */
    /* Under plain stores, outside a stop: threads are still allocating the condemned colour. */
    MARKING_BESIDE_ALLOCATION = 1 << 20,
};

/* The cycle writes it. Others only clear CLEAN. All accesses are sequentially consistent. */
extern struct marking {
    _Alignas(CACHE_LINE) _Atomic unsigned word;
} marking;

ALWAYS_INLINE unsigned marking_word(void)
{
    return atomic_load(&marking.word);
}

ALWAYS_INLINE unsigned condemned_in(unsigned word)
{
    return word & 0xff;
}

ALWAYS_INLINE unsigned black_in(unsigned word)
{
    return word >> 8 & 0xff;
}

/* Keeps marking from ending before another round. Returns false if it has ended. */
bool marking_make_dirty(unsigned word);

/* Where one thread collects what it shades. Zero is empty. */
struct mark_buffer {
    struct chunk *chunks[2]; /* by parity */
    uint32_t uncounted;      /* young objects shaded, and not yet told to the grey trigger */
    uint32_t next_slot;      /* in the list of the thread's young colour */
    uint16_t global_stores;  /* of that colour, left unshaded */
    bool slots_are_full;
    bool shaded_condemned; /* since its last answer (rule 4) */
};

void mark_buffer_push_slow(struct mark_buffer *marks, unsigned parity, size_t object);
void mark_buffer_flush(struct mark_buffer *marks);
/* Flushes, and dirties the marking word if the mark buffer's work may have been missed. */
void mark_buffer_report(struct mark_buffer *marks);

ALWAYS_INLINE void mark_buffer_push(struct mark_buffer *marks, unsigned parity, size_t entry)
{
    struct chunk *chunk = marks->chunks[parity];
    if (likely(chunk && chunk->count < CHUNK_ENTRIES))
        chunk->entries[chunk->count++] = entry;
    else
        mark_buffer_push_slow(marks, parity, entry);
}

/* Shades the object at `offset`, whose colour was read after `word`. The caller must be unable to
 * answer a handshake in between. Returns false if the object is dead. */
ALWAYS_INLINE bool shade(struct mark_buffer *marks, unsigned word, size_t offset, unsigned colour)
{
    unsigned parity = parity_of(colour);
    if (colour & condemned_in(word)) {
        if (word & MARKING_DONE)
            return false;
        if (!heap_is_handed_out(offset, colour))
            return true;
        pause_at(PAUSE_BEFORE_DIRTYING);
        if (word & MARKING_CLEAN && !marking_make_dirty(word))
            return false;
        marks->shaded_condemned = true;
        parity = parity_of(word);
    } else if (!(colour & ANY_YOUNG) || word & MARKING_IGNORES_NEWBORNS ||
               !heap_is_handed_out(offset, colour)) {
        return true;
    } else {
        marks->uncounted++;
    }
    const struct block *block = heap_block_at(offset);
    size_t object = cell_start(block, offset);
    paint(heap.colours + object / GRANULE, painted_granules(block), black_in(word));
    if (block->pointers)
        mark_buffer_push(marks, parity, object);
    return true;
}

/* Shades what any aligned word of the range points to, if it is condemned (rule 11). `marks` is a
 * struct mark_buffer. In a stack, a word that points just past an object counts too. */
os_range_fn shade_roots, shade_stack;
/* The same, but after marking has ended it resurrects. */
os_range_fn shade_roots_even_if_dead;

#endif
