/* Notices the starts and ends of threads, and tells the list of threads where it cannot see
 * them. */
#ifndef MAYFLY_THREADS_LAUNCH_H
#define MAYFLY_THREADS_LAUNCH_H

#include <stdbool.h>

/* Before any thread enters, and after interposers_probe. */
void threads_prepare(void);
/* Whether it failed to put itself in front of the calls that make threads. It has said so. */
bool threads_may_go_unseen(void);
/* For the asker, before there is any object: has the threads that began before Mayfly was loaded
 * tell of their ends too. */
void threads_watch_older(void);

#endif
