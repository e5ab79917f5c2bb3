/* What the statistics need to be told. */
#ifndef MAYFLY_BOEHM_STATISTICS_H
#define MAYFLY_BOEHM_STATISTICS_H

#include "common.h"

/* The runtime does not count memory that is freed and reused. A thread adds its own to the totals
 * once it has this much. */
enum { UNCOUNTED_BYTES = 32 * 1024 };

struct turnover {
    size_t freed, reused;
};
extern _Thread_local struct turnover uncounted;

void statistics_flush(void);

MF_INLINE_ void statistics_count_freed(size_t bytes)
{
    if (unlikely((uncounted.freed += bytes) >= UNCOUNTED_BYTES))
        statistics_flush();
}

MF_INLINE_ void statistics_count_reused(size_t bytes)
{
    if (unlikely((uncounted.reused += bytes) >= UNCOUNTED_BYTES))
        statistics_flush();
}

/* In a stop: it counts as a collection. */
void statistics_count_collection(void);
/* Of full collections, in nanoseconds. */
void statistics_count_time(uint64_t duration);

#endif
