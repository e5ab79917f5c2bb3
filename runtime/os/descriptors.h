/* How near the process is to its limit on file descriptors. Nothing here opens one, or sets
 * errno. */
#ifndef MAYFLY_OS_DESCRIPTORS_H
#define MAYFLY_OS_DESCRIPTORS_H

#include <stdbool.h>
#include <stddef.h>

size_t os_descriptor_limit(void);
bool os_descriptor_is_open(size_t number);
/* About how many of the numbers below `limit` are open, from a sample. */
size_t os_estimate_descriptors(size_t limit);

#endif
