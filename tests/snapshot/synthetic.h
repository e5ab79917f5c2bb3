/* Snapshots of made-up heaps, for testing and timing the mayfly command without a collector. */
#ifndef MAYFLY_TESTS_SYNTHETIC_H
#define MAYFLY_TESTS_SYNTHETIC_H

#include "snapshot_encoder.h"

#include <stdio.h>

uint64_t next_random(uint64_t *state);

void begin_in_file(struct snapshot_encoder *out, FILE *file);

/* A dozen objects that use every part of the format, with names that are awkward to quote. */
void put_sample(struct snapshot_encoder *out);

/* Returns false if there is no such shape. The shapes are:
 *   list     one doubly linked list
 *   wide     one array that holds every other object
 *   indexed  a list of entries whose values an array also holds
 *   tree     a balanced binary tree
 *   random   two pointers from each object to anywhere
 *   stale    a list whose far end a stack points to */
bool put_shape(struct snapshot_encoder *out, const char *shape, uint64_t objects);

#endif
