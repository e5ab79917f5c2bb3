/* Runs other programs and collects what they print. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <stdbool.h>

/* Runs `argv`, found on PATH, with `setting` (NAME=value, or NULL) added to its environment.
 * Returns its output, to be freed; or says why it failed and returns NULL. */
char *process_output(const char *const *argv, const char *setting);

/* The same, for a program whose output is of no use. */
bool process_succeeds(const char *const *argv);

bool process_is_on_path(const char *program);

#endif
