/* Lets the rounds of young cycles pass by threads that are dormant: parked for so long that all
 * they hold is black. Such a round visits a short list of the others, and so costs the same with a
 * thousand idle threads as with none. A dormant thread answers the latest request when it wakes,
 * before it runs anything else, as a new thread does. */
#ifndef MAYFLY_THREADS_DORMANT_H
#define MAYFLY_THREADS_DORMANT_H

#include "os/threads.h"

/* ---- For the asker, with the list of threads locked ---- */

/* Threads have come or gone. */
void dormant_forget_list(void);

/* After the request is published. The walk gives all threads, or leaves out the dormant ones if it
 * `may_skip` and none has woken. */
void dormant_begin_walk(bool may_skip);
struct os_thread *dormant_walk_next(struct os_thread *owner);
/* For each thread of the walk that is not dormant, or has been handed a result. */
void dormant_note_other(struct os_thread *owner);

/* ---- For a thread that was dormant, before it reads the request ---- */

void dormant_note_waking(void);

#endif
