/* Shading, for the barrier and for scans of roots.
 *
 * To shade an object is to paint it black and, if it can hold pointers, to note it in a chunk. A
 * condemned object goes to the running cycle's grey set, and a newborn to the next one's. */
#ifndef MAYFLY_GREY_SHADE_H
#define MAYFLY_GREY_SHADE_H

#include "grey/mark_buffer.h"
#include "grey/marking.h"
#include "heap/heap.h"
#include "os/pause.h"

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

/* As shade_roots, for one pointer. */
ALWAYS_INLINE void shade_root_pointer(struct mark_buffer *marks, const void *pointer)
{
    shade_roots((const char *)&pointer, (const char *)(&pointer + 1), marks);
}

/* Whether `word` points into an object of one of the colours. */
ALWAYS_INLINE bool points_to_colour(uintptr_t word, unsigned colours)
{
    size_t offset = heap_offset_of(word);
    return offset < heap_top() && heap_colour_at(&offset) & colours;
}

/* Shades what `word` points to if it is condemned, even if marking has ended: that resurrects
 * it. */
ALWAYS_INLINE void shade_condemned(struct mark_buffer *marks, uintptr_t word)
{
    size_t offset = heap_offset_of(word);
    if (offset >= heap_top())
        return;
    unsigned state = marking_word() & ~(unsigned)MARKING_DONE;
    unsigned colour = heap_colour_at(&offset);
    if (colour & condemned_in(state))
        shade(marks, state, offset, colour);
}

/* For a busy thread that puts `word` where only a full cycle looks for it (rule 6). */
ALWAYS_INLINE void shade_new_root(struct mark_buffer *marks, uintptr_t word)
{
    size_t offset = heap_offset_of(word);
    if (offset >= heap_top())
        return;
    unsigned state = marking_word();
    unsigned colour = heap_colour_at(&offset);
    shade(marks, state, offset, colour);
}

#endif
