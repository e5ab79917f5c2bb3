/* The life of a span. It is taken for allocation under one young colour, and then belongs to that
 * colour until the cycle that condemns the colour sweeps it. The sweep frees it or "settles" it,
 * listing it for reuse if it has holes. */
#ifndef MAYFLY_HEAP_SPANS_H
#define MAYFLY_HEAP_SPANS_H

#include "heap/layout.h"
#include "heap/shards.h"
#include "heap/span_map.h"

/* A span's `finalizers` is an array of groups, each for this many cells. All are from malloc. */
enum { FINALIZER_GROUP = 64 };

bool spans_start(size_t reserved_blocks);

/* ---- Allocating, with no lock held ---- */

/* Takes spans of the class, linked by `next`: with holes enough for `bytes`, if there are, or else
 * one that is empty. NULL at the limit, or if pages_grow must come first. */
struct block *spans_take(struct cell_class *class, unsigned young, size_t bytes);
/* A hint: whether the class has a span with holes. */
bool spans_have_holes(const struct cell_class *class);

/* Makes a span of blocks that were taken for it. The caller then calls span_note_young. */
struct block *spans_format(struct extent extent, struct cell_class *class);

/* With the shard's lock held: the list of the spans that its threads share for single cells. Unless
 * it `must`, it gives NULL in place of a new list that the shard cannot afford. */
uint32_t *spans_open_list(const struct cell_class *class, unsigned shard, unsigned young,
                          bool must);

/* ---- Sweeping ---- */

/* Takes the spans that a cycle must sweep, and visits each huge page in which some begin, upwards,
 * with a bit for each. After a full cycle's call, none of them can be taken until it is swept. */
void spans_take_for_sweep(unsigned condemned, void (*visit)(size_t page, uint64_t spans));

/* These two need a shard's lock, and the sweeper's claim on the span's huge page. The first returns
 * a bit for each block that the caller must pass to stock_give. */
uint64_t spans_free(struct block *span);
void spans_settle(struct block *span, unsigned shard, bool has_holes);
/* The same for a span that no sweep has taken, while none runs. */
uint64_t spans_free_unswept(struct block *span);

#endif
