/* A random program: threads that act on one graph, and then a check of what is left. */
#ifndef MAYFLY_TESTS_PROGRAM_H
#define MAYFLY_TESTS_PROGRAM_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { MOST_PLAYERS = 8 };

struct program {
    uint64_t seed;
    unsigned threads;
    size_t actions; /* of each thread */
    size_t table_edges;
    /* For a manual collector. The threads take turns in an order that the seed fixes, step the
     * collector between their actions, and check the invariant after each step. */
    bool in_turns;
    bool weak; /* with weak references, a weak map and finalizers */
    bool fibers;
};

/* When its threads had finished. */
struct remains {
    size_t reachable;
    size_t resident_bytes;
};

/* Aborts, naming the seed, unless nothing reachable was freed and two full cycles leave nothing
 * else. */
struct remains run_program(struct program program);

/* MAYFLY_TEST_SEED, if that is set. */
uint64_t first_seed(void);

#endif
