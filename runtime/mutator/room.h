/* What an allocation does when the heap has no room for it. */
#ifndef MAYFLY_MUTATOR_ROOM_H
#define MAYFLY_MUTATOR_ROOM_H

#include "heap/layout.h"

/* One allocation's; it starts zeroed. */
struct attempts {
    bool waited; /* for a cycle that was already running */
    unsigned failed;
    uint64_t total; /* allocated by all threads when the last cycle for this allocation began */
    bool trimmed;   /* after that cycle */
};

/* For a busy thread whose attempt has failed. Returns whether another is worth making. */
bool make_room(struct attempts *attempts, const struct cell_class *class, size_t bytes);

/* For a busy thread whose allocator_refill has failed: a cell, or NULL if there is no memory. */
void *refill_with_effort(struct cell_class *class);

#endif
