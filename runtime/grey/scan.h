/* Scans grey objects, and shades what they point to. */
#ifndef MAYFLY_GREY_SCAN_H
#define MAYFLY_GREY_SCAN_H

#include "grey/chunk.h"
#include "grey/view.h"

/* Work is counted in words examined, plus this much for each object. */
enum { WORK_PER_OBJECT = 8 };

/* An entry of a chunk is an offset, with a top byte that is 0 for a whole object, REST_OF_PAGE for
 * what is left of a written page, or else the log of the bytes of an object's slice. */
enum { SLICE_SHIFT = 56, REST_OF_PAGE = 0xff };

ALWAYS_INLINE size_t start_of(size_t entry)
{
    return entry & (((size_t)1 << SLICE_SHIFT) - 1);
}

/* A batch ends once it has enough edges, which are pointers that it has yet to follow. */
enum {
    ENOUGH_EDGES = 64,
    SMALLEST_SLICE_LOG = 10,
    EDGES = ENOUGH_EDGES + (1 << SMALLEST_SLICE_LOG) / WORD + 1,
    /* The most that one batch pushes: its edges, and the halves of an array. */
    STACK_RESERVE = EDGES + SLICE_SHIFT - SMALLEST_SLICE_LOG,
};

/* These scan from the chunk until `most_work` is done, or it is empty or has less than
 * STACK_RESERVE entries free. They return the work done. */
size_t scan_chunk(struct view view, struct chunk *chunk, size_t most_work);
size_t scan_chunk_beside_allocation(struct view view, struct chunk *chunk, size_t most_work);

/* The work since the start that went into written pages. */
uint64_t scan_rescan_work(void);

#endif
