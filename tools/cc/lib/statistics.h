/* What the statistics need to be told. */
#ifndef MAYFLY_CC_STATISTICS_H
#define MAYFLY_CC_STATISTICS_H

/* Call this when a cycle has just ended, so that GC_get_bytes_since_gc counts from here. */
void mf_cc_note_cycle(void);

#endif
