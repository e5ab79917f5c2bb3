/* The goal is the size that the heap may grow to: live data plus headroom. Like the pacer, which
 * keeps one, this is arithmetic only. */
#ifndef MAYFLY_COLLECTOR_GOAL_H
#define MAYFLY_COLLECTOR_GOAL_H

#include "os/cpu.h"

#include <stdbool.h>

/* Zero is the start. */
struct goal {
    size_t bytes;
    size_t ceiling; /* the goal if marking were dear, and some room for holes between spans */
    size_t live;
    size_t lingering; /* the part of `live` that is known to be garbage */
    size_t trusted;   /* and the part that is taken to last */
    unsigned doubting_cycles;
    double balance; /* the headroom that is worth its memory, relative to live data */
};

struct goal_terms {
    size_t least, capacity;
    size_t nursery;  /* the smallest that must fit */
    size_t roots;    /* the bytes that only full cycles read, which earn as much headroom */
    unsigned growth; /* in percent of live data; 0 to follow the cost of marking */
    bool thrifty;    /* gives less headroom where marking is dearest */
    uint64_t live_work;
};

static inline size_t goal_headroom(const struct goal *goal)
{
    return subtract(goal->bytes, goal->live);
}

/* These two take effect at the next goal_set. The cost is in work per allocated byte. */
void goal_note_live(struct goal *goal, size_t live, size_t lingering, bool many_threads);
void goal_note_cost(struct goal *goal, double cost);
void goal_set(struct goal *goal, struct goal_terms terms);

#endif
