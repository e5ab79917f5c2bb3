/* The coordinator thread. It sees to it that every cycle that is due starts and ends, whatever the
 * program's threads do, and looks after memory: it touches pages ahead and gives them back. */
#ifndef MAYFLY_COLLECTOR_COORDINATOR_H
#define MAYFLY_COLLECTOR_COORDINATOR_H

#include "os/system.h"

/* Lets the thread be made once there is work for it: at the start, and in the child of a fork.
 * Without this, the other calls do nothing. */
void coordinator_allow(void);
/* Not for a signal handler: these make the thread unless it exists, the second only if the heap has
 * work for it. If the system refuses, the program's own threads do all the collecting. */
void coordinator_summon(void);
void coordinator_summon_if_needed(void);
/* Enough for them all to end, and for the finalizer thread to tire of waiting. */
#define TIME_TO_LEAVE (500 * MILLISECOND)
/* Tells the thread and the workers to end, until they are summoned again. Returns whether there was
 * one. */
bool coordinator_dismiss(void);
/* For a thread that allocates: sees to the upkeep of memory, on an idle core or else on this
 * one. */
void coordinator_prepare_pages(void);
/* Not for a signal handler either: an object has got a finalizer, so even a small program is worth
 * an idle cycle. */
void coordinator_expect_garbage(void);

/* These are safe in a signal handler. */
void coordinator_ring(void);
/* Leaves it a step that would keep a thread of the program's waiting. False if it is not there. */
bool coordinator_take_step(void);
/* Rings if it is not already looking in now and then. */
void coordinator_rouse(void);
/* A thread came back from a blocking call, and may drop what it held without allocating. */
void coordinator_notice_waking(void);

/* A thread begins (1) or ends (-1) to see a full cycle through, which needs no help meanwhile. */
void coordinator_count_collecting(int change);
void coordinator_forget_after_fork(void);

#endif
