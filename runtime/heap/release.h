/* Gives the memory of free blocks back to the system. The caller does not hold the heap lock. */
#ifndef MAYFLY_HEAP_RELEASE_H
#define MAYFLY_HEAP_RELEASE_H

#include <stdbool.h>
#include <stddef.h>

/* Releases up to a huge page, unless at most `keep_bytes` are resident. Returns whether it did. */
bool release_some(size_t keep_bytes);
/* Releases free blocks until those that are left fit under the limit with the taken ones. */
void release_to_limit(void);

/* Maps a zeroed table with `bytes_per_block` for each block of the reservation, whose pages are
 * released with their blocks. Returns NULL without address space. One thread at a time calls it. */
void *release_map_table(size_t bytes_per_block);

#endif
