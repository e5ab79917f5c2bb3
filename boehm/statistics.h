/* What the statistics need to be told. */
#ifndef MAYFLY_BOEHM_STATISTICS_H
#define MAYFLY_BOEHM_STATISTICS_H

#include "common.h"

/* In a stop: it counts as a collection. */
void statistics_count_collection(void);
/* Of full collections, in nanoseconds. */
void statistics_count_time(uint64_t duration);

#endif
