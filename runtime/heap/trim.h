/* At the limit, the pages of a span that hold no object go back to the system and stop counting, so
 * that the holes of one class can serve another. Whoever uses them again takes them back first. */
#ifndef MAYFLY_HEAP_TRIM_H
#define MAYFLY_HEAP_TRIM_H

#include "heap/claim.h"

/* In bytes. */
struct trim_report {
    size_t large_ends; /* trimmed, though they count as live */
    size_t stranded;   /* free, but in pieces too small to trim, and not of the wanted class */
};

/* Trims every hole, and the end of every large object. */
struct trim_report trim_heap(const struct cell_class *wanted);

/* For fork: it keeps out other threads that would trim, and comes before the shards' locks. */
void trim_lock(void);
void trim_unlock(void);

/* Only for the span's owner, or with the lock of the list that it is in. */
ALWAYS_INLINE bool is_trimmed(const struct block *span)
{
    return atomic_load_explicit(&span->trimmed, memory_order_relaxed);
}

/* ---- With the heap lock held ---- */

/* As claim_cells, for a span that is trimmed. At the limit it gives only resident cells. */
struct claim trim_claim_cells(struct block *span, size_t most_bytes, unsigned young);
/* It lets go of the lock while it waits, if the span is being trimmed. */
void trim_take_back_all(struct block *span);
/* Whether the limit allows that. */
bool trim_has_room_for(const struct block *span);

#endif
