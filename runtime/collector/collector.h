/* Starts the collector, and carries it through a fork. */
#ifndef MAYFLY_COLLECTOR_COLLECTOR_H
#define MAYFLY_COLLECTOR_COLLECTOR_H

#include <mayfly.h>

/* The options are valid. Returns the heap limit in force, or 0 if there is no memory to start. */
size_t collector_start(const struct mf_options *options);

/* Whether the barrier may leave a young value white, if the next cycle will look at its slot. */
static inline bool collector_may_remember_slots(const struct mf_options *options)
{
    return !options->plain_stores && !options->grey_threshold && !options->verify &&
           !options->manual;
}

#endif
