/* Knows which cores the program is allocating on, and keeps the collector's threads off them. The
 * kernel likes to wake a thread beside its waker, where the two then take turns of several
 * milliseconds. */
#ifndef MAYFLY_THREADS_CORES_H
#define MAYFLY_THREADS_CORES_H

#include <stdbool.h>
#include <stdint.h>

/* For a program's thread: it is running here. */
void cores_note_use(uint64_t now);

/* For a background thread: moves it elsewhere, to stay, if its core is in use and another is
 * not. */
void cores_step_aside(uint64_t now);

/* For the asker: a round found so many of the program's threads running. */
void cores_note_running(unsigned threads, unsigned cores);
/* The cores that the program leaves idle. */
unsigned cores_spare(void);
/* Whether it has more running threads than cores. */
bool cores_are_crowded(void);

#endif
