/* Tells the list of threads of their starts and ends, where it cannot see those for itself. */
#ifndef MAYFLY_THREADS_LAUNCH_H
#define MAYFLY_THREADS_LAUNCH_H

/* For the calling thread. They do nothing where the list needs no telling. */
void launch_note_start(void);
void launch_note_end(void);

#endif
