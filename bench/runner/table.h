/* Prints a Markdown table whose columns also line up as plain text. One is open at a time. */
#ifndef BENCH_TABLE_H
#define BENCH_TABLE_H

#include <stdbool.h>

#include "console.h"

/* The first row is the heading. */
PRINTF_LIKE void cell(const char *format, ...);
/* Three significant digits and then `unit`; nothing for NAN. */
void figure_cell(double figure, const char *unit);
void end_row(void);
/* A cell for each name between commas, and the row's end. */
void heading(const char *names);
bool table_has_body(void);

/* Prints and forgets the table; one that is only a heading is left out. The first `labels` columns
 * are aligned left, and the rest right. */
void print_table(FILE *out, unsigned labels);

#endif
