/* Hands a mark buffer's chunks to the grey set. */
#include "grey/mark_buffer.h"

#include "grey/marking.h"
#include "os/assert.h"

static void flush_chunk(struct mark_buffer *marks, unsigned parity)
{
    if (marks->chunks[parity])
        grey_push(parity, marks->chunks[parity]);
    marks->chunks[parity] = NULL;
}

void mark_buffer_push_slow(struct mark_buffer *marks, unsigned parity, size_t object)
{
    flush_chunk(marks, parity);
    struct chunk *chunk = marks->chunks[parity] = chunk_new();
    if (chunk)
        chunk->entries[chunk->count++] = object;
    else
        grey_overflow(parity);
}

static bool is_sound(const struct mark_buffer *marks)
{
    for (unsigned parity = 0; parity < 2; parity++) {
        const struct chunk *chunk = marks->chunks[parity];
        if (chunk && (!chunk_is_in_use(chunk) || !chunk->count || chunk == marks->chunks[!parity]))
            return false;
    }
    return true;
}

void mark_buffer_flush(struct mark_buffer *marks)
{
    ASSERT(is_sound(marks));
    flush_chunk(marks, 0);
    flush_chunk(marks, 1);
}

void mark_buffer_report(struct mark_buffer *marks)
{
    mark_buffer_flush(marks);
    if (marks->shaded_condemned) {
        /* Either the cycle sees the flushed chunks after setting CLEAN, or this sees CLEAN. */
        marking_make_dirty(marking_word());
        marks->shaded_condemned = false;
    }
}
