/* The pass as a whole. */
#ifndef MAYFLY_CC_MODULE_H
#define MAYFLY_CC_MODULE_H

#include <stdbool.h>

/* Reads the optimised bitcode at `path`, and writes it to the descriptor `output` with a barrier on
 * every store that may hold a pointer. `guards` is the path of guards.c's bitcode. */
void insert_barriers(const char *path, const char *guards, bool inlines, int output);

#endif
