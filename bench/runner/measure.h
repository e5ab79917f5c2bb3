/* Carries out a plan. */
#ifndef BENCH_MEASURE_H
#define BENCH_MEASURE_H

#include "plan.h"

/* Fills in the runs of every trial. Returns false if a run failed or checksums differ. */
bool measure(struct plan *plan, const struct options *options);

#endif
