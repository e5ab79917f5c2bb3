/* Turns the options into trials. A trial is one job, run on several peers. */
#ifndef BENCH_PLAN_H
#define BENCH_PLAN_H

#include "options.h"
#include "peers.h"

enum { MAX_TRIALS = 512, LIVE_TIMES = 10 };

struct trial {
    const char *suite;
    struct job job;
    bool paced;
    bool joins_next; /* it is compared with the next trial, so their runs are interleaved */
    unsigned repeats;
    json_t *runs[PEERS]; /* an array for each peer that takes part, else NULL */
    unsigned heap_mib[PEERS];
};

struct plan {
    struct trial trials[MAX_TRIALS];
    size_t count;
    json_t *notes; /* sentences that the reader of the results must see */
};

void plan_make(struct plan *plan, const struct options *options);

/* The growth settings of the tradeoff suite, ending with 0. */
extern const unsigned tradeoff_growths[];

#endif
