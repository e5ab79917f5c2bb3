/* Finds the memory managers to compare, and runs one job on one of them. */
#ifndef BENCH_PEERS_H
#define BENCH_PEERS_H

#include <jansson.h>
#include <stdbool.h>

enum peer { MAYFLY, MAYFLY_CC, BOEHM, MALLOC, MIMALLOC, GO, G1, ZGC, PEERS };

struct job {
    const char *workload;
    unsigned threads;
    double work, live;
    unsigned markers; /* Mayfly's MAYFLY_WORKERS, or 0 for its default */
    unsigned growth;  /* the heap's room beyond live data in percent, or 0 for the peer's default */
};

/* Builds what Go and Java need, and adds a line to `notes` for each chosen peer that is missing. */
void peers_prepare(const char *chosen, json_t *notes);

const char *peer_name(enum peer peer);
const char *peer_title(enum peer peer);
/* NULL if the peer is missing or not chosen. */
const char *peer_version(enum peer peer);
bool peer_has(enum peer peer, const char *workload);

/* Every workload that a C peer has, as objects with a suite, a name and a shape. */
json_t *peers_workloads(void);

/* For Java: measures the job's live data, and gives the heap size to run it with. Otherwise 0. */
unsigned peer_heap_mib(enum peer peer, const struct job *job);

/* The object that the run printed; or NULL, after saying what went wrong. */
json_t *peer_run(enum peer peer, const struct job *job, unsigned heap_mib);

#endif
