/* Finds the memory managers to compare, and runs one job on one of them. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include <jansson.h>
#include <stdbool.h>

#include "options.h"

enum peer { MAYFLY, RELEASE, RUN, UNTRACKED, BOEHM, MALLOC, MIMALLOC, GO, G1, ZGC, FLOOR, PEERS };

struct job {
    const char *workload;
    unsigned threads;
    double work, live;
    unsigned markers; /* Mayfly's MAYFLY_WORKERS, or 0 for its default */
    unsigned growth;  /* the heap's room beyond live data in percent, or 0 for the peer's default */
};

/* Builds what Go and Java need, and the real programs' jobs if their suite is chosen. */
void peers_prepare(const struct options *options);

/* Why a peer that was chosen cannot run, or NULL. */
const char *peer_problem(enum peer peer);
const char *peer_name(enum peer peer);
const char *peer_title(enum peer peer);
const char *peer_version(enum peer peer);
bool peer_has(enum peer peer, const char *workload);

/* Every workload that a C peer has, as objects with a suite, a name and a shape. */
json_t *peers_workloads(void);

/* The object that the run printed; or NULL, after saying what went wrong. `earlier` is the peer's
 * first run of this job, or NULL: what needs a run of its own to find out is found out only once.
 */
json_t *peer_run(enum peer peer, const struct job *job, const json_t *earlier);

#endif
