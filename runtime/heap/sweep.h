/* The sweep: it frees the condemned colours, reading only the colour table. Any number of threads
 * may share it, while others allocate. */
#ifndef MAYFLY_HEAP_SWEEP_H
#define MAYFLY_HEAP_SWEEP_H

#include "heap/heap.h"

bool sweep_start(void);

/* Every thread must have given up the condemned young colour. With `thrifty`, even a span with a
 * single hole is listed for reuse. */
void sweep_begin(unsigned condemned, bool thrifty);
/* Sweeps the spans of one huge page. Returns false if there are none left to take. */
bool sweep_some(void);
/* The same, among the pages of the thread's own shard. */
bool sweep_own(void);
bool sweep_is_done(void);

/* What the last sweep found to be black, in the spans that it swept. */
size_t sweep_black_bytes(void);
/* Since the start. */
uint64_t sweep_freed_bytes(void);

/* While no marker or sweeper is at work: frees a large object that the program has given up.
 * Returns its bytes, which count as used until they are passed to sweep_count_freed. */
size_t sweep_large_now(struct block *span);
void sweep_count_freed(size_t bytes);

#endif
