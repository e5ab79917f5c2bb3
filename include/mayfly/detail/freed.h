/* A thread's lists of the cells that it has freed, and the inline path that reuses them. Private to
 * Mayfly's own libraries.
 *
 * A stop may come between any two instructions, and may close the lists. So a path first gets its
 * cell into a register, which keeps that alive, and then looks whether they are open. What it
 * writes to closed lists is never read. */
#ifndef MAYFLY_DETAIL_FREED_H
#define MAYFLY_DETAIL_FREED_H

#include <mayfly.h>

enum { MF_FREED_CLASSES_ = 97 };

/* A cell's first word is the next one's address, negated so that no scan follows it. The rest of a
 * traced cell is zero. */
struct mf_freed_list_ {
    mf_word_ *volatile first;
    ptrdiff_t bytes; /* added less taken */
};

struct mf_turnover_ {
    size_t freed, reused;
};

struct mf_freed_ {
    volatile bool is_open;
    struct mf_turnover_ turnover;
    /* Of mf_alloc_raw and of mf_alloc. Up to MF_INLINE_BYTES_, a size's class is its granules. */
    struct mf_freed_list_ lists[2][MF_FREED_CLASSES_];
};

/* Takes a cell of that class and size, or returns NULL. */
MF_UNCHECKED_ void *mf_take_freed_(bool traced, size_t size_class, size_t bytes)
{
    struct mf_freed_ *freed = mf_thread_now_()->freed;
    if (!freed)
        return NULL;
    struct mf_freed_list_ *list = &freed->lists[traced][size_class];
    mf_word_ *cell = list->first;
    if (!cell || !freed->is_open)
        return NULL;
    list->first = (mf_word_ *)-*cell;
    list->bytes -= (ptrdiff_t)bytes;
    freed->turnover.reused += bytes;
    *cell = 0;
    return cell;
}

#endif
