/* Prints a Markdown table whose columns also line up as plain text. */
#include "table.h"

#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "plan.h"

enum { COLUMNS = PEERS + 4, CELL_BYTES = 96, LEAST_WIDTH = 3, MOST_DECIMALS = 5 };

static struct {
    char cells[MAX_TRIALS + 1][COLUMNS][CELL_BYTES];
    int widths[COLUMNS];
    unsigned rows, columns, next_column;
} table;

void cell(const char *format, ...)
{
    unsigned column = table.next_column++;
    if (column == COLUMNS || table.rows > MAX_TRIALS)
        quit("a table is too big");
    char *text = table.cells[table.rows][column];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    vsnprintf(text, CELL_BYTES, format, arguments);
    va_end(arguments);
    table.widths[column] = (int)fmax(fmax(table.widths[column], LEAST_WIDTH), (double)strlen(text));
    if (column == table.columns)
        table.columns++;
}

void figure_cell(double figure, const char *unit)
{
    if (!isfinite(figure))
        cell("%s", "");
    else if (figure == 0)
        cell("0%s", unit);
    else
        cell("%.*f%s", (int)fmin(MOST_DECIMALS, fmax(0, 2 - floor(log10(fabs(figure))))), figure,
             unit);
}

void end_row(void)
{
    table.rows++;
    table.next_column = 0;
}

void heading(const char *names)
{
    for (const char *end = names; *end; names = end + 1) {
        end = strchrnul(names, ',');
        cell("%.*s", (int)(end - names), names);
    }
    end_row();
}

bool table_has_body(void)
{
    return table.rows > 1;
}

static void print_rule(FILE *out, unsigned labels)
{
    for (unsigned column = 0; column < table.columns; column++) {
        fputc('|', out);
        for (int i = 0; i <= table.widths[column]; i++)
            fputc('-', out);
        fputc(column < labels ? '-' : ':', out);
    }
    fputs("|\n", out);
}

void print_table(FILE *out, unsigned labels)
{
    for (unsigned row = 0; table_has_body() && row < table.rows; row++) {
        for (unsigned column = 0; column < table.columns; column++)
            fprintf(out, "| %*s ", column < labels ? -table.widths[column] : table.widths[column],
                    table.cells[row][column]);
        fputs(row + 1 < table.rows ? "|\n" : "|\n\n", out);
        if (row == 0)
            print_rule(out, labels);
    }
    memset(&table, 0, sizeof table);
}
