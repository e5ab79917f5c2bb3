/* A number for each of any set of objects, for passes whose steps must be short. A table of
 * heap/table.h would rehash within a step. This is laid out as the heap is, so it has no hashing
 * and keeps neighbours in one cache line. It does not call malloc. */
#ifndef MAYFLY_HEAP_OBJECT_MAP_H
#define MAYFLY_HEAP_OBJECT_MAP_H

#include "os/array.h"

#include <stdint.h>

/* Zero is empty. It takes only objects that were below heap.top at the first insertion. */
struct object_map {
    uint32_t *directory; /* for each stretch of the heap, the number of its leaf, from 1 */
    size_t stretches;
    struct os_array leaves;
};

/* 0 for an object that has no number. */
uint32_t object_map_get(const struct object_map *map, size_t object);
/* Where the object's number is, until another object is added. NULL if memory runs out. */
uint32_t *object_map_slot(struct object_map *map, size_t object);
void object_map_free(struct object_map *map);

#endif
