/* Shades from the program's globals, a piece at a time. */
#ifndef MAYFLY_COLLECTOR_GLOBALS_H
#define MAYFLY_COLLECTOR_GLOBALS_H

#include "grey/shade.h"
#include "os/modules.h"

/* With the baton. Adds what it has read to `*bytes`, and returns true after the last piece. */
bool globals_shade_some(struct os_globals_walk *walk, struct shader *shader, size_t *bytes);

#endif
