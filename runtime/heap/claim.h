/* Claims free cells of one span: finds them by their colours, paints them young and zeroes them. */
#ifndef MAYFLY_HEAP_CLAIM_H
#define MAYFLY_HEAP_CLAIM_H

#include "heap/layout.h"

/* From the first cell to the end of the last, with `bytes` of cells in between. */
struct claim {
    char *start, *end;
    size_t bytes;
    bool chained; /* the cells are linked by their gaps, as mf_bump_ expects */
};

/* Paints free cells of the span, of up to `most_bytes` but at least one. They come zeroed, unless
 * their layout is raw or `most_bytes` is 0: the caller then holds a shard's lock, and zeroes its
 * one cell afterwards. */
struct claim claim_cells(struct block *span, size_t most_bytes, unsigned young);

/* Adjacent free cells, in granules from the start of their span. */
struct hole {
    size_t start, end;
};

/* Moves `hole`, which may start zeroed, to the next in its span. */
bool claim_next_hole(const struct block *span, struct hole *hole);

#endif
