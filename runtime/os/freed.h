/* Tells memory that malloc has handed out from memory that was freed, whose words mean nothing. It
 * knows glibc's malloc; under another, all memory counts as handed out. */
#ifndef MAYFLY_OS_FREED_H
#define MAYFLY_OS_FREED_H

#include "os/modules.h"

/* Makes `free` overwrite what it is given. It skips the few blocks that each thread keeps at
 * hand. */
void os_scrub_freed_memory(void);

/* The first freed piece that starts in the range and is not overwritten, or else no bytes at
 * `end`. */
struct os_range os_next_unscrubbed(const char *start, const char *end);

#endif
