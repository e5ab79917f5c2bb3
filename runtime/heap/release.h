/* Gives the memory of free blocks back to the system. The caller does not hold the heap lock. */
#ifndef MAYFLY_HEAP_RELEASE_H
#define MAYFLY_HEAP_RELEASE_H

#include <stdbool.h>
#include <stddef.h>

/* Releases up to a huge page, unless at most `keep_bytes` are resident. Returns whether it did. */
bool release_some(size_t keep_bytes);
/* Releases free blocks until those that are left fit under the limit with the taken ones. */
void release_to_limit(void);

#endif
