/* Starts the collector, and carries it through a fork. */
#ifndef MAYFLY_COLLECTOR_COLLECTOR_H
#define MAYFLY_COLLECTOR_COLLECTOR_H

#include <mayfly.h>

/* The options are valid. Returns the heap limit in force, or 0 if there is no memory to start. */
size_t collector_start(const struct mf_options *options);

#endif
