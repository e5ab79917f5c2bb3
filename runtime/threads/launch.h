/* Notices the starts and ends of threads, and tells the list of threads where it cannot see
 * them. */
#ifndef MAYFLY_THREADS_LAUNCH_H
#define MAYFLY_THREADS_LAUNCH_H

/* Before any thread enters. */
void threads_prepare(void);

#endif
