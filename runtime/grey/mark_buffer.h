/* A mark buffer holds the objects that one thread has shaded, until they go to the grey set. */
#ifndef MAYFLY_GREY_MARK_BUFFER_H
#define MAYFLY_GREY_MARK_BUFFER_H

#include "grey/grey_set.h"
#include "os/cpu.h"

/* Where one thread collects what it shades. Zero is empty. */
struct mark_buffer {
    struct chunk *chunks[2]; /* by parity */
    size_t first_slot;       /* the first that it remembered under this young colour, or 0 */
    uint32_t uncounted;      /* young objects shaded, and not yet told to the grey trigger */
    uint32_t next_slot;      /* its next place in the list of remembered slots */
    uint16_t global_stores;  /* young values that it stored into globals and left white */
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

#endif
