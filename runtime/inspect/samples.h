/* The allocations that were sampled: the stacks that made them, and those that are not yet
 * freed. */
#ifndef MAYFLY_INSPECT_SAMPLES_H
#define MAYFLY_INSPECT_SAMPLES_H

#include "heap/sampling.h"
#include "os/backtrace.h"

/* An estimate, in which each sample counts as many times as its weight. */
struct total {
    uint64_t objects, bytes;
};

struct site {
    struct os_backtrace calls;
    struct total allocated, survived; /* the second: their first cycle */
};

struct sample {
    size_t object, bytes;
    uint32_t site, weight;
    bool survived;
};

struct samples {
    struct site *sites;
    struct sample *at;
    size_t site_count, count;
    uint64_t started; /* by os_now */
};

static inline void total_add(struct total *total, const struct sample *sample)
{
    total->objects += sample->weight;
    total->bytes += sample->weight * sample->bytes;
}

/* Sets the period. With 0, it follows the program so that sampling takes little of its time. */
void samples_start(size_t period);
/* Takes what a sampling_observer does, and gives the sample's stack in `calls`. */
void samples_add(const void *object, size_t bytes, size_t weight, const void *caller,
                 struct os_backtrace *calls);
/* With the cycle lock, before each sweep. */
void samples_drop_dead(void);

/* With the world stopped. */
struct samples samples_all(void);

#endif
