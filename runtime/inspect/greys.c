/* Gathers the entries of the grey sets and of the threads' own chunks into a bitmap. */
#include "inspect/greys.h"

#include "os/memory.h"
#include "threads/stop.h"

static void note_chunk(const struct chunk *chunk, void *context)
{
    const struct greys *greys = context;
    for (size_t i = 0; i < chunk->count; i++) {
        size_t offset = chunk->entries[i] << 8 >> 8; /* a slice has its size in the top byte */
        size_t object = heap_object_of((uintptr_t)heap.base + offset);
        bitmap_put(greys->bits, object / GRANULE, true);
    }
}

void greys_visit_chunks(void (*visit)(const struct chunk *, void *), void *context)
{
    for (unsigned parity = 0; parity < 2; parity++) {
        grey_visit(parity, visit, context);
        for (struct glibc_thread *owner = NULL; (owner = threads_next_stopped(owner));)
            if (thread_of(owner)->shader.chunks[parity])
                visit(thread_of(owner)->shader.chunks[parity], context);
    }
}

bool greys_find(struct greys *greys)
{
    greys->bytes = bitmap_words(heap_top() / GRANULE + 1) * sizeof *greys->bits;
    greys->bits = os_map(greys->bytes);
    if (greys->bits)
        greys_visit_chunks(note_chunk, greys);
    return greys->bits;
}

void greys_free(struct greys *greys)
{
    if (greys->bits)
        os_unmap(greys->bits, greys->bytes);
}
