/* Tells where the spans are, and which colours each may hold, with no lock. A span is "young" while
 * threads allocate from it, and "settled" once it has survived a sweep; it may be both. */
#ifndef MAYFLY_HEAP_SPAN_MAP_H
#define MAYFLY_HEAP_SPAN_MAP_H

#include "heap/free_map.h"

bool span_map_start(size_t reserved_blocks);

/* For whoever takes the span to allocate from. */
void span_note_young(struct block *span, unsigned young);
/* For whoever sweeps its huge page, or frees it while no sweep runs. */
void span_set_settled(const struct block *span, bool value);
void span_forget_young(const struct block *span);
/* Visits each huge page in which spans that may hold a condemned colour begin, with a bit for each
 * span. They then no longer count as having that young colour. */
void span_map_take(unsigned condemned, void (*visit)(size_t page, uint64_t spans));

bool span_is_settled(const struct block *span);
/* Whether threads may be allocating from a span that awaits a full sweep. */
bool span_has_young(const struct block *span, unsigned young);

/* Between cycles: blocks around the span at `block` in which nothing has survived a cycle, or none
 * if something in that span has. */
struct extent spans_gap_around(size_t block);

/* The first span at or after `block` that may hold one of the colours, or NULL. It stays whole
 * unless a sweep runs. */
struct block *spans_next(size_t block, unsigned colours);

#endif
