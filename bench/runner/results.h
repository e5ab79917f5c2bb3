/* Keeps each suite's runs in a file of its own in the current folder, SUITE.json, so that suites
 * can be measured at different times and reported together. */
#ifndef BENCH_RESULTS_H
#define BENCH_RESULTS_H

#include "plan.h"

/* The plan holds the trials of that suite alone. */
void results_save(const char *suite, const struct plan *plan, const struct options *options,
                  double seconds);

/* Fills an empty plan from every suite's file. Returns an array of what those files hold. */
json_t *results_load(struct plan *plan);

#endif
