/* Zeroes and copies the memory of large objects, without making resident the pages that the program
 * never touched. The caller does not hold the heap lock. */
#ifndef MAYFLY_HEAP_ZERO_H
#define MAYFLY_HEAP_ZERO_H

#include <stdbool.h>
#include <stddef.h>

bool is_zero(const char *start, size_t bytes);

/* Zeroes the offsets [start, end), which nobody has written to since their blocks were taken. */
void zero_blocks(size_t start, size_t end);
/* Zeroes up to a huge page of the free blocks that wait for it. Returns false if none does. */
bool zero_ahead(void);

/* Calls `copy` as memcpy, for all but the pages of `from` that are zero. */
void copy_into_zeros(char *to, const char *from, size_t bytes,
                     void *(*copy)(void *, const void *, size_t));

#endif
