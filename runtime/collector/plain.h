/* Marking under plain stores, where no barrier tells of new pointers. The kernel tells of written
 * pages instead, and marking can end only while the program's threads are stopped. The cycle calls
 * these with the baton. */
#ifndef MAYFLY_COLLECTOR_PLAIN_H
#define MAYFLY_COLLECTOR_PLAIN_H

#include "collector/pacer.h"

#include <mayfly.h>

bool plain_start(const struct mf_options *options, unsigned cores);
void plain_begin_cycle(const struct plan *plan);

/* ---- A stop, on a thread of the program ---- */

/* Returns false if the threads cannot be stopped now. */
bool plain_stop(void);
/* Whether this is the cycle's first. The grey set is then ready for the colours to be condemned. */
bool plain_stop_is_first(void);
/* Marks from all roots and written pages. Returns false if that would take too long, so that the
 * threads should go on while the markers do the rest. */
bool plain_mark_while_stopped(void);
/* Once marking has ended: does that part of the clearing which the program must not see half done.
 */
void plain_clear_while_stopped(void);
/* Puts every thread in the state that the message asks for, and lets it go. With `flipped`, the
 * message has the other young colour. */
void plain_resume(uint32_t message, bool flipped);

/* ---- Between stops ---- */

/* Protects the written pages, makes their black objects grey, and lets the markers in. Returns
 * false if some marker has yet to leave. */
bool plain_rescan_written(void);

enum plain_step { PLAIN_WAIT, PLAIN_MARK, PLAIN_RESCAN, PLAIN_STOP };
/* Takes a step of marking that markers cannot, and says what comes next. */
enum plain_step plain_step(uint64_t deadline);

/* After the sweep: reports to the schedule. */
void plain_end_cycle(void);

#endif
