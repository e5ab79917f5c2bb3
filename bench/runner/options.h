/* Parses the command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include <stdbool.h>

enum { MAX_THREAD_COUNTS = 8 };

struct options {
    const char *suites, *peers, *workloads;  /* names between commas, or "all" */
    unsigned threads[MAX_THREAD_COUNTS + 1]; /* ends with 0 */
    unsigned repeats, pretouch_mib;
    double work, live;
    const char *output;
    bool check_only, report_only;
};

struct options options_parse(int argc, char **argv);

bool is_chosen(const char *list, const char *name);

/* Quits if `list` holds a name that `exists` denies. */
void require_known(const char *list, const char *kind, bool (*exists)(const char *name));

#endif
