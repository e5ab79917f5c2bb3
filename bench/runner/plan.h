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
};

struct plan {
    struct trial trials[MAX_TRIALS];
    size_t count;
    json_t *notes; /* sentences that the reader of the results must see */
};

/* NULL after the last suite. */
const char *suite_name(size_t index);

/* Checks the names in the options, and prepares the peers. */
void plan_prepare(const struct options *options);

/* Replaces the plan by the trials of one suite. */
void plan_make(struct plan *plan, size_t suite_index, const struct options *options);

void plan_add(struct plan *plan, struct trial trial);
/* Takes over the sentence, and says it too. */
void plan_note(struct plan *plan, json_t *sentence);
bool has_peers(const struct trial *trial);

/* The growth settings of the tradeoff suite, ending with 0. */
extern const unsigned tradeoff_growths[];

#endif
