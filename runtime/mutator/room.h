/* What an allocation does when the heap has no room for it. */
#ifndef MAYFLY_MUTATOR_ROOM_H
#define MAYFLY_MUTATOR_ROOM_H

#include "heap/layout.h"

/* One allocation's; it starts zeroed. */
struct attempts {
    unsigned failed;
    uint64_t total; /* allocated by all threads when the last cycle for this allocation began */
    bool trimmed;   /* after that cycle */
};

/* For a busy thread whose attempt has failed. Returns whether another is worth making. */
bool make_room(struct attempts *attempts, const struct cell_class *class, size_t bytes);

/* For the same thread, while room is scarce: a hole of up to twice the size, or NULL. */
void *borrow_cell(const struct cell_class *class);

#endif
