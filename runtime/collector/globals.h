/* Shades from the program's globals, a piece at a time. */
#ifndef MAYFLY_COLLECTOR_GLOBALS_H
#define MAYFLY_COLLECTOR_GLOBALS_H

#include "grey/shade.h"
#include "os/modules.h"

/* With the cycle lock. Adds what it has read to `*bytes`, and returns true after the last piece. */
bool globals_shade_some(struct os_globals_walk *walk, struct mark_buffer *marks, size_t *bytes);

#endif
