/* What the timeline shows of the collector: cycles, phases, counters and the delays of threads.
 * Call these only if timeline_file_is_on(); they are the timeline's halves of the calls in
 * events.h. */
#ifndef MAYFLY_COLLECTOR_TIMELINE_H
#define MAYFLY_COLLECTOR_TIMELINE_H

#include "collector/pacer.h"
#include "collector/phase.h"
#include "collector/timeline_file.h"

enum delay {
    DELAY_HANDSHAKE,
    DELAY_ASSIST,
    DELAY_WAIT, /* the heap is past its goal, or at its limit */
};

void timeline_delay(enum delay kind, uint64_t start, uint64_t end);
void timeline_phase(enum phase phase);
void timeline_cycle(const struct cycle_report *report, const char *trigger, size_t goal);

#endif
