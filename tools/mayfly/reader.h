/* Reads a snapshot into a heap. */
#ifndef MAYFLY_TOOL_READER_H
#define MAYFLY_TOOL_READER_H

#include "heap.h"

#include <stdio.h>

/* Returns NULL, or says in a new string what is wrong and leaves the heap empty. */
char *heap_read(struct heap *heap, FILE *file);

#endif
