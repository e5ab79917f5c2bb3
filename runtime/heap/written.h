/* Under plain stores: which pages of the heap may hold a pointer that no marker has seen.
 *
 * A page counts as written unless the kernel says that it is still protected. So protection only
 * ever saves work, and where the kernel tracks nothing, every page counts as written. */
#ifndef MAYFLY_HEAP_WRITTEN_H
#define MAYFLY_HEAP_WRITTEN_H

#include "heap/pages.h"

/* The unit that is reported, whatever the size of the machine's pages. */
enum { WRITTEN_PAGE = BLOCK_BYTES / 8 };

/* Without this call, the two that follow do nothing. With `eager`, even a tiny heap is tracked. */
bool written_start(bool may_track, bool eager);

/* For its sweeper: the span has survived a cycle, or is being freed. */
void written_note_old(const struct block *span, bool old);
/* With the heap lock held: a large object has grown into more blocks. */
void written_note_growth(const struct block *span, struct extent more);

extern _Atomic uint64_t *written_protected_blocks;
void written_unprotect(struct extent extent);

/* A thread is about to allocate from the blocks. One call is cheaper than a fault on each page. */
ALWAYS_INLINE void written_expect(struct extent extent)
{
    if (unlikely(written_protected_blocks))
        written_unprotect(extent);
}

/* ---- With the cycle lock, while no sweep runs ---- */

/* Whether a search can protect anything. */
bool written_can_track(void);

enum protection {
    PROTECT_QUIET, /* in a stop: what is unlikely to be written soon, with few calls */
    PROTECT_MOST   /* all but what is written time and again */
};

/* A search finds the written pages of the old spans with pointers, and with `young_too` of the
 * young ones, and protects some of them again. Every black object in them must then be scanned, and
 * a marker that is at work before the search has ended might miss a pointer. */
void written_begin_search(bool young_too, enum protection protection);
/* Searches a piece of the heap, or in a stop all of it, and returns whether that was the last. It
 * visits the offset of each page that it finds, downwards, so that a stack gives them upwards. */
bool written_search_some(void (*visit)(size_t page, void *context), void *context);

/* For checking: whether the page at `offset` counts as written now. */
bool written_counts(size_t offset);

/* The pages that have taken a fault since the last call, as far as that is known. */
size_t written_take_faults(void);
/* Says that no protection is of use until the next search. */
void written_pause(void);
void written_forget_after_fork(void);

/* ---- For any thread ---- */

/* During a pause: lifts the protection of a huge page, which spares the program its faults. Returns
 * false if none is left. */
bool written_lift_some_protection(void);

#endif
