/* Cells that a program has freed itself, under plain stores. There a cell may be reused with
 * whatever colour it has, since marking sees any store into it. The sweep knows nothing of these
 * lists, so they are dropped in the stop that ends marking, and their cells are then garbage.
 *
 * Only cells of mf_alloc and mf_alloc_raw are listed. The caller is busy, or the world is stopped.
 */
#ifndef MAYFLY_HEAP_FREED_H
#define MAYFLY_HEAP_FREED_H

#include "heap/layout.h"

#include <string.h>

/* A cell's first word is the offset of the next, which no scan takes for a pointer. */
struct freed_list {
    size_t first, bytes;
};

/* A thread's own, by whether the cells are traced and by their size class. */
struct freed {
    struct freed_list lists[2][SIZE_CLASSES];
};

/* A thread that frees more than this of one class leaves it to any thread. */
enum { FREED_BATCH_BYTES = 128 * 1024 };

void freed_share(struct freed_list *list, bool traced, unsigned size_class);
/* Fills an empty list from what was shared, if there is any. */
bool freed_take_shared(struct freed_list *list, bool traced, unsigned size_class);
/* For a thread that is ending. */
void freed_share_all(struct freed *freed);
void freed_drop_shared(void);

ALWAYS_INLINE mf_word_ *freed_words(size_t cell)
{
    return (mf_word_ *)(heap.base + cell);
}

ALWAYS_INLINE void freed_push(struct freed *freed, bool traced, size_t cell, size_t bytes)
{
    unsigned size_class = size_class_of(bytes);
    struct freed_list *list = &freed->lists[traced][size_class];
    /* A cell that is freed twice in a row would be handed out for ever. */
    if (unlikely(list->first == cell))
        return;
    if (unlikely(list->bytes >= FREED_BATCH_BYTES))
        freed_share(list, traced, size_class);
    if (traced)
        memset(freed_words(cell), 0, bytes);
    freed_words(cell)[0] = list->first;
    *list = (struct freed_list){cell, list->bytes + bytes};
}

/* A cell of the size class, zeroed if it is traced, or NULL. */
ALWAYS_INLINE void *freed_pop(struct freed *freed, bool traced, unsigned size_class)
{
    struct freed_list *list = &freed->lists[traced][size_class];
    if (!list->first && !freed_take_shared(list, traced, size_class))
        return NULL;
    mf_word_ *words = freed_words(list->first);
    list->bytes -= MIN(list->bytes, (size_t)heap_block_at(list->first)->granules * GRANULE);
    list->first = words[0];
    words[0] = 0;
    return words;
}

#endif
