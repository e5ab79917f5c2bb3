/* The forms that results take. Files go to the current folder. */
#ifndef BENCH_OUTPUT_H
#define BENCH_OUTPUT_H

#include "plan.h"

/* report.c: everything, as Markdown. */
void print_report(FILE *out, const struct plan *plan, const struct options *options);

/* targets.c: the part of the report that sets Mayfly's figures beside its aims. */
void print_targets(FILE *out, const struct plan *plan, const struct options *options);

/* json.c: every run, and the medians. */
void write_json(FILE *out, const struct plan *plan);

/* plots.c: returns false if gnuplot failed. */
bool draw_plots(const struct plan *plan, const struct options *options);

#endif
