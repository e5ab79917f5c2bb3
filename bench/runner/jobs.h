/* Runs Debian's own programs on the jobs of bench/programs. */
#ifndef BENCH_JOBS_H
#define BENCH_JOBS_H

#include <jansson.h>
#include <stdbool.h>

#include "process.h"

/* Prepares the jobs at that size, and returns them as a peer lists its workloads. */
json_t *jobs_prepare(double work);

bool is_job(const char *name);

/* Runs a job after the words of `launcher`, and returns its figures; or NULL, after saying why.
 * Pauses take a second run, since timing each call slows the program. */
json_t *job_run(const char *name, struct command launcher, bool with_pauses);

#endif
