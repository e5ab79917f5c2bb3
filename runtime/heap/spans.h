/* The life of a span. It is taken for allocation under one young colour, and is then "touched" by
 * that colour and nobody else's until the cycle that condemns the colour sweeps it. The sweep
 * frees it or "settles" it, listing it for reuse if it has holes. */
#ifndef MAYFLY_HEAP_SPANS_H
#define MAYFLY_HEAP_SPANS_H

#include "heap/layout.h"
#include "heap/pages.h"

/* A span's `finalizers` is an array of groups, each for this many cells. All are from malloc. */
enum { FINALIZER_GROUP = 64 };

bool spans_start(size_t reserved_blocks);

/* ---- With the heap lock held ---- */

/* Spans of the class with holes, from the thread's shard or, if it may `steal`, from any: enough
 * for `bytes` if there are, linked by `next`. NULL if there is none. */
struct block *spans_take_holed(struct cell_class *class, unsigned young, size_t bytes, bool steal);
/* Makes a span of the class from blocks that were taken for it; NULL if there are none. */
struct block *spans_take_fresh(struct extent extent, struct cell_class *class, unsigned young);
/* Enters blocks that a thread will format, one by one, as it needs them. */
void spans_reserve(struct extent extent, unsigned young);
/* Enters a span that was formatted from pages_take. */
void spans_touch(struct block *span, unsigned young);

void spans_free(struct block *span);
/* Frees a span that no sweep has taken. */
void spans_free_unswept(struct block *span);
void spans_settle(struct block *span, unsigned swept_young, bool has_holes);

/* Moves the spans that a cycle must sweep into the bitmap `todo`, and returns the number of words
 * that this covers. After a full cycle's call, none of them can be taken until it is swept. */
size_t spans_take_for_sweep(unsigned condemned, uint64_t *todo);

/* ---- Without the lock ---- */

struct block *spans_format(struct extent extent, struct cell_class *class);

/* A hint: whether spans_take_holed would find one. */
bool spans_have_holes(const struct cell_class *class);

/* Whether threads may be allocating from a span that awaits a full sweep. */
bool spans_touched_by(const struct block *span, unsigned young);

/* Between cycles: blocks around the span at `block` in which nothing has survived a cycle, or none
 * if something in that span has. */
struct extent spans_gap_around(size_t block);

/* The first span at or after `block` that may hold one of the colours, or NULL. It stays whole
 * unless a sweep runs. Blocks in reserve are left out. */
struct block *spans_next(size_t block, unsigned colours);

#endif
