/* What the threads of a random program do to the graph, and the roots that they share. */
#ifndef MAYFLY_TESTS_ACTIONS_H
#define MAYFLY_TESTS_ACTIONS_H

#include "property/graph.h"

#include <pthread.h>

enum { HAND = 4 };

/* It lives on its thread's stack, which is all that keeps the objects in its hand. */
struct player {
    uint64_t random;
    struct edge hand[HAND];
};

size_t below(struct player *player, size_t bound);
struct edge *any_in_hand(struct player *player);
pthread_mutex_t *lock_of(const void *address);

/* The roots are globals, a range, pins, and a table in the heap with this many edges. */
void roots_open(size_t table_edges);
void roots_audit(struct audit *audit);
void roots_close(void);

/* Does one thing at random. Any number of threads may. */
void act(struct player *player);

#endif
