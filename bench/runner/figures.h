/* Reduces runs to medians, and trials to geometric means. A figure that is missing is NAN. */
#ifndef BENCH_FIGURES_H
#define BENCH_FIGURES_H

#include "plan.h"

/* The trials of a list of suites at one number of threads, or at any if that is 0. */
struct selection {
    const struct trial *trials[MAX_TRIALS];
    size_t count;
};

struct selection select_trials(const struct plan *plan, const char *suites, unsigned threads);
struct selection select_workload(const struct plan *plan, const char *workload);
struct selection select_growth(const struct plan *plan, unsigned growth);
bool takes_part(const struct selection *selection, enum peer peer);

/* `metric` is a key of a run's result, or "ns_per_operation". */
double median(const struct trial *trial, enum peer peer, const char *metric);

/* False for the times of a paced workload, which spins until each request is due. */
bool is_meaningful(const struct trial *trial, const char *metric);

/* Missing if the peer lacks any of the trials. */
double geometric_mean(const struct selection *selection, enum peer peer, const char *metric);
/* One peer's geometric mean over the other's. */
double ratio(const struct selection *selection, enum peer peer, enum peer other,
             const char *metric);

/* The least number of threads above `threads` at which the suite has a trial, or 0. */
unsigned next_threads(const struct plan *plan, const char *suite, unsigned threads);

#endif
