/* All that an object keeps alive: what it points to, its finalizer's argument, and the values of
 * weak maps that wait for it. Markers know only of the first. For the holder of the cycle lock. */
#ifndef MAYFLY_WEAK_EDGES_H
#define MAYFLY_WEAK_EDGES_H

#include "weak/trie.h"

/* Notes that the entry waits for its key. If memory runs out, that edge stays unknown. */
void edges_add_waiter(uintptr_t key, const struct trie_entry *entry);
void edges_forget_waiters(void);

/* A position among the edges of an object. */
struct edges {
    size_t object, passed;
    uint32_t waiter;
};

struct edges edges_of(size_t object);

/* Takes a short step, and returns false at the end. Otherwise `*target` is a condemned object that
 * an edge leads to, or 0. An entry leads to its value only if it and its key are both `reached`. */
bool edges_next(struct edges *edges, bool (*is_reached)(uintptr_t word), size_t *target);

/* The condemned object that `word` points into, or 0. */
size_t condemned_object_of(uintptr_t word);

#endif
