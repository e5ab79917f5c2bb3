/* A histogram of delays in which each has a weight. Buckets are at most 1/32 of their value wide.
 */
#ifndef BENCH_DELAYS_H
#define BENCH_DELAYS_H

#include <stdint.h>

enum { DELAY_BITS = 5, DELAY_BUCKETS = 64 << DELAY_BITS };

struct delays {
    uint64_t weights[DELAY_BUCKETS];
    uint64_t longest_ns;
};

static inline void delays_add(struct delays *delays, uint64_t ns, uint64_t weight)
{
    unsigned shift = 63 - DELAY_BITS - (unsigned)__builtin_clzll(ns | 1 << DELAY_BITS);
    delays->weights[(shift << DELAY_BITS) + (ns >> shift)] += weight;
    if (ns > delays->longest_ns)
        delays->longest_ns = ns;
}

void delays_merge(struct delays *into, const struct delays *from);

/* The least delay that covers `percent` of the weight, rounded up to its bucket's end. */
uint64_t delays_percentile(const struct delays *delays, double percent);

#endif
