/* Prints a command's tables, as aligned text or as one JSON object. */
#include "report.h"
#include "support.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

static struct short_text format_count(const char *sign, uint64_t count)
{
    struct short_text result;
    char digits[24], *end = stpcpy(result.text, sign);
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            *end++ = ',';
        *end++ = digits[i];
    }
    *end = '\0';
    return result;
}

static struct short_text format_bytes(const char *sign, uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct short_text result;
    double amount = (double)bytes;
    int unit = 0;
    for (; bytes >= 1024; bytes /= 1024, unit++)
        amount /= 1024;
    snprintf(result.text, sizeof result.text, "%s%.*f %s", sign, unit > 0, amount, units[unit]);
    return result;
}

struct short_text format_number(enum cell_kind kind, int64_t number)
{
    struct short_text result = {""};
    bool change = kind == CELL_COUNT_CHANGE || kind == CELL_BYTES_CHANGE;
    const char *sign = number < 0 ? "-" : number && change ? "+" : "";
    if (kind == CELL_BYTES || kind == CELL_BYTES_CHANGE)
        return format_bytes(sign, (uint64_t)imaxabs(number));
    if (kind != CELL_ADDRESS)
        return format_count(sign, (uint64_t)imaxabs(number));
    if (number)
        snprintf(result.text, sizeof result.text, "0x%" PRIx64, (uint64_t)number);
    return result;
}

static json_t *to_json(enum cell_kind kind, union cell cell)
{
    switch (kind) {
    case CELL_TEXT:
    case CELL_PLACE:
        return need(json_string(cell.text));
    case CELL_FLAG:
        return json_boolean(cell.number);
    case CELL_ADDRESS:
        return cell.number ? need(json_string(format_number(kind, cell.number).text)) : json_null();
    default:
        return need(json_integer(cell.number));
    }
}

static void print_json(const struct report *report, json_t *value)
{
    char *text = need(json_dumps(value, JSON_ENCODE_ANY));
    fputs(text, report->out);
    free(text);
    json_decref(value);
}

/* Keys are this program's own words, which need no escaping. */
static void start_member(struct report *report, const char *key)
{
    progress_clear();
    if (report->json)
        fprintf(report->out, "%s%s\n  \"%s\": ", report->columns ? "\n  ]" : "",
                report->has_members ? "," : "{", key);
    else if (report->columns)
        fputc('\n', report->out);
    report->has_members = true;
    report->columns = NULL;
}

static struct short_text title_of(const char *key)
{
    struct short_text title;
    snprintf(title.text, sizeof title.text, "%s", key);
    for (char *at = title.text; (at = strchr(at, '_'));)
        *at = ' ';
    return title;
}

static int width_of(const struct column *column)
{
    int least = column->kind == CELL_ADDRESS ? 14 : 11, title = (int)strlen(column->key);
    return title > least ? title : least;
}

static void print_titles(const struct report *report)
{
    const char *gap = "";
    for (const struct column *column = report->columns; column->key; column++) {
        if (column->kind < CELL_FLAG) {
            fprintf(report->out, "%*s  ", width_of(column), title_of(column->key).text);
        } else if (column->kind >= CELL_TEXT) {
            fprintf(report->out, "%s%s", gap, title_of(column->key).text);
            gap = ", ";
        }
    }
    fputc('\n', report->out);
}

void report_table(struct report *report, const char *key, const struct column *columns)
{
    bool after_values = report->has_members && !report->columns;
    start_member(report, key);
    report->columns = columns;
    report->table = key;
    report->has_rows = false;
    fputs(report->json ? "[" : after_values ? "\n" : "", report->out);
    if (!report->json)
        print_titles(report);
}

static void print_text_row(const struct report *report, const union cell *cell)
{
    const char *gap = "";
    for (const struct column *column = report->columns; column->key; column++, cell++) {
        if (column->kind < CELL_FLAG) {
            fprintf(report->out, "%*s  ", width_of(column),
                    format_number(column->kind, cell->number).text);
        } else if (column->kind == CELL_DEPTH) {
            fprintf(report->out, "%*s", 2 * (int)cell->number, "");
        } else if (column->kind == CELL_FLAG && cell->number) {
            fprintf(report->out, "%s(%s)", gap, title_of(column->key).text);
        } else if (column->kind >= CELL_TEXT && *cell->text) {
            fprintf(report->out, "%s%s%s", gap, column->kind == CELL_PLACE ? "in " : "",
                    cell->text);
            gap = " ";
        }
    }
    fputc('\n', report->out);
}

static void print_json_row(const struct report *report, const union cell *cell)
{
    const char *before = report->has_rows ? ",\n    {" : "\n    {";
    for (const struct column *column = report->columns; column->key; column++, before = ", ") {
        fprintf(report->out, "%s\"%s\": ", before, column->key);
        if (column->kind == CELL_COUNT || column->kind == CELL_BYTES)
            fprintf(report->out, "%" PRId64, cell++->number);
        else
            print_json(report, to_json(column->kind, *cell++));
    }
    fputc('}', report->out);
}

void report_row(struct report *report, const union cell *cells)
{
    (report->json ? print_json_row : print_text_row)(report, cells);
    report->has_rows = true;
}

void report_omitted(struct report *report, uint64_t total)
{
    int64_t omitted = total > report->limit ? (int64_t)(total - report->limit) : 0;
    if (report->json) {
        char *key = new_text("%s_omitted", report->table);
        report_value(report, (struct column){key, CELL_COUNT}, (union cell)NUMBER(omitted));
        free(key);
    } else if (omitted) {
        report_note(report, "(%s more; --top 0 shows all)",
                    format_number(CELL_COUNT, omitted).text);
    }
}

void report_value(struct report *report, struct column column, union cell cell)
{
    start_member(report, column.key);
    if (report->json)
        print_json(report, to_json(column.kind, cell));
    else if (column.kind == CELL_FLAG)
        fprintf(report->out, "%s: %s\n", title_of(column.key).text, cell.number ? "yes" : "no");
    else
        fprintf(report->out, "%s: %s\n", title_of(column.key).text,
                column.kind == CELL_TEXT ? cell.text
                                         : format_number(column.kind, cell.number).text);
}

void report_note(struct report *report, const char *format, ...)
{
    if (report->json)
        return;
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it was started above */
    vfprintf(report->out, format, arguments);
    fputc('\n', report->out);
    va_end(arguments);
}

void report_end(struct report *report)
{
    if (report->json && report->has_members)
        fprintf(report->out, "%s\n}\n", report->columns ? "\n  ]" : "");
}
