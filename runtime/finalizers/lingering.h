/* What a cycle marks and yet knows to be garbage: resurrected objects, their finalizers' arguments,
 * and the entries that it takes out of weak maps. Were the heap's goal to grow with those, it could
 * grow without end. */
#ifndef MAYFLY_FINALIZERS_LINGERING_H
#define MAYFLY_FINALIZERS_LINGERING_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* All are for the holder of the cycle lock. The cycle will mark `queued_bytes` for finalizers that
 * earlier ones found. */
void lingering_begin_cycle(size_t queued_bytes);
/* Before resurrection: counts the bytes that are black, and returns true when it has. */
bool lingering_count_some(uint64_t deadline);
void lingering_add(size_t bytes);
/* Of the `black_bytes` that the sweep found. The first leaves out what was queued before. */
size_t lingering_found_bytes(size_t black_bytes);
size_t lingering_bytes(size_t black_bytes);

#endif
