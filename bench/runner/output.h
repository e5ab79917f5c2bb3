/* The forms that results take. `files` is what results_load returns. */
#ifndef BENCH_OUTPUT_H
#define BENCH_OUTPUT_H

#include "plan.h"

/* report.c: everything, as Markdown. */
void print_report(FILE *out, const struct plan *plan, const json_t *files);

/* summary.c: the README's figures, and the table of real programs that is among them. */
void print_summary(FILE *out, const struct plan *plan, const json_t *files);
void print_real_programs(FILE *out, const struct plan *plan);

/* targets.c: the part of the report that sets Mayfly's figures beside its aims. */
void print_targets(FILE *out, const struct plan *plan);

/* plots.c: writes to the current folder. Returns false if gnuplot failed. */
bool draw_plots(const struct plan *plan);

#endif
