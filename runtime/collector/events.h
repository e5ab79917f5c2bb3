/* The one place where what the collector does is reported: to the log and the statistics. */
#ifndef MAYFLY_COLLECTOR_EVENTS_H
#define MAYFLY_COLLECTOR_EVENTS_H

#include "collector/timeline.h"

#include <mayfly.h>

/* Returns false if there is no memory. */
bool events_start(bool log);

/* Gives the `start` for the next two. Safe in a signal handler. */
uint64_t events_begin(void);
/* The collector kept the calling thread of the program. Safe in a signal handler. */
void events_delay(enum delay kind, uint64_t start, uint64_t end);
/* The calling thread collected because the program asked. */
void events_work(uint64_t start, uint64_t end);
/* Counts all the CPU time of one of the collector's own threads. `*counted` starts at 0. */
void events_background_work(uint64_t *counted);

/* From whoever holds the cycle lock. */
void events_phase(enum phase phase);
void events_cycle(const struct cycle_report *report, enum trigger trigger, size_t goal,
                  uint64_t duration);

/* Fills in the counts of cycles, the delays and the collector's time. */
void events_read(struct mf_stats *stats);

#endif
