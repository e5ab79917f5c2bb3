/* Markers drain the running cycle's grey set. Any thread may be one, also in a signal handler. */
#ifndef MAYFLY_GREY_MARKER_H
#define MAYFLY_GREY_MARKER_H

#include "heap/heap.h"

/* Lets markers in, under the given marking word, once every thread has left the condemned young
 * colour; or keeps them out. */
void markers_admit(unsigned word);
void markers_dismiss(void);
bool markers_are_dismissed(void);
/* After markers_dismiss: whether the last marker has left. One that comes late may make this false
 * again for a moment, but does no work. */
bool markers_have_left(void);
void markers_forget_after_fork(void);

/* Makes the black objects in a written page grey again. `marks` is a struct mark_buffer. */
void marker_shade_page(size_t page, void *marks);
/* Takes out of the set what is no longer a black object, having been freed by the program. */
void marker_drop_freed(unsigned parity);

/* Marks until `most_work` is done, `deadline` passes or no work is to be had. Returns the work
 * done. A `most_work` of 1 scans one object, or one slice of a big one. */
size_t marker_run(size_t most_work, uint64_t deadline);
/* The same, with only the work in the thread's own shard. */
size_t marker_run_own(size_t most_work, uint64_t deadline);

/* Whether marker_run is likely to find something. If not, busy markers are asked to share. */
bool marker_wants_work(void);

/* The work of all markers since the start. */
uint64_t marker_total_work(void);

/* After an overflow: scans every black object of the span again. One thread at a time. */
void marker_rescan(const struct block *span);

#endif
