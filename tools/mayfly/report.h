/* Prints a command's tables, as aligned text or as one JSON object. Rows are printed as they come,
 * so a table may be longer than memory. */
#ifndef MAYFLY_TOOL_REPORT_H
#define MAYFLY_TOOL_REPORT_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

enum cell_kind {
    CELL_COUNT,
    CELL_BYTES,
    CELL_COUNT_CHANGE,
    CELL_BYTES_CHANGE,
    CELL_ADDRESS, /* 0 is none; a string in JSON, whose numbers may lose bits */
    CELL_FLAG,    /* in text, the column's key in brackets if it is set */
    CELL_DEPTH,   /* in text, indentation */
    CELL_TEXT,
    CELL_PLACE, /* text that names a place in the code, or is empty */
};

/* A table's columns end with one that has no key. Those from CELL_FLAG on are not aligned. */
struct column {
    const char *key;
    enum cell_kind kind;
};

union cell {
    int64_t number;
    const char *text;
};

#define NUMBER(value)                                                                              \
    {                                                                                              \
        .number = (int64_t)(value)                                                                 \
    }
#define TEXT(value)                                                                                \
    {                                                                                              \
        .text = (value)                                                                            \
    }
#define REPORT_ROW(report, ...) report_row(report, (const union cell[]){__VA_ARGS__})

struct report {
    FILE *out;
    bool json;
    uint64_t limit; /* the most rows that the user wants in a table */
    const struct column *columns;
    const char *table;
    bool has_members, has_rows;
};

/* Rows go to this table until the next report_table, report_value or report_end. */
void report_table(struct report *report, const char *key, const struct column *columns);
void report_row(struct report *report, const union cell *cells);
/* Ends a table of `total` rows, of which no more than the limit were given. */
void report_omitted(struct report *report, uint64_t total);
void report_value(struct report *report, struct column column, union cell cell);
/* A sentence for people, which JSON leaves out. */
__attribute__((format(printf, 2, 3))) void report_note(struct report *report, const char *format,
                                                       ...);
void report_end(struct report *report);

/* Room for any number as a text table shows it. */
struct short_text {
    char text[32];
};
struct short_text format_number(enum cell_kind kind, int64_t number);

#endif
