/* Gathers the entries of the grey sets and of the threads' own chunks, and the remembered slots,
 * into a bitmap. */
#include "inspect/greys.h"

#include "grey/marker.h"
#include "grey/remembered.h"
#include "grey/scan.h"
#include "heap/written.h"
#include "os/memory.h"
#include "threads/stop.h"

static void note_object_at(size_t offset, void *greys)
{
    size_t object = heap_object_of((uintptr_t)heap.base + offset);
    bitmap_put(((struct greys *)greys)->bits, object / GRANULE, true);
}

static void note_chunk(const struct chunk *chunk, void *greys)
{
    for (size_t i = 0; i < chunk->count; i++) {
        size_t at = start_of(chunk->entries[i]);
        do
            note_object_at(at, greys);
        while (chunk->entries[i] >> SLICE_SHIFT == REST_OF_PAGE && (at += GRANULE) % WRITTEN_PAGE);
    }
}

void greys_visit_chunks(void (*visit)(const struct chunk *, void *), void *context)
{
    for (unsigned parity = 0; parity < 2; parity++) {
        grey_visit(parity, visit, context);
        for (struct os_thread *owner = NULL; (owner = threads_next_stopped(owner));)
            if (thread_of(owner)->marks.chunks[parity])
                visit(thread_of(owner)->marks.chunks[parity], context);
    }
}

bool greys_find(struct greys *greys)
{
    greys->bytes = bitmap_words(heap_top() / GRANULE + 1) * sizeof *greys->bits;
    greys->bits = os_map(greys->bytes);
    if (!greys->bits)
        return false;
    greys_visit_chunks(note_chunk, greys);
    remembered_visit(note_object_at, greys);
    return true;
}

void greys_free(struct greys *greys)
{
    os_unmap(greys->bits, greys->bytes);
}
