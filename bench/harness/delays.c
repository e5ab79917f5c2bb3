/* Merges histograms of delays and reads percentiles from them. */
#include "delays.h"

void delays_merge(struct delays *into, const struct delays *from)
{
    for (unsigned i = 0; i < DELAY_BUCKETS; i++)
        into->weights[i] += from->weights[i];
    if (from->longest_ns > into->longest_ns)
        into->longest_ns = from->longest_ns;
}

static uint64_t bucket_end(unsigned bucket)
{
    unsigned shift = bucket >> DELAY_BITS ? (bucket >> DELAY_BITS) - 1 : 0;
    return ((uint64_t)(bucket - (shift << DELAY_BITS) + 1) << shift) - 1;
}

uint64_t delays_percentile(const struct delays *delays, double percent)
{
    uint64_t total = 0, covered = 0;
    for (unsigned i = 0; i < DELAY_BUCKETS; i++)
        total += delays->weights[i];
    for (unsigned i = 0; i < DELAY_BUCKETS && bucket_end(i) < delays->longest_ns; i++) {
        covered += delays->weights[i];
        if ((double)covered >= (double)total * (percent / 100))
            return bucket_end(i);
    }
    return delays->longest_ns;
}
