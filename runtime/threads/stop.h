/* Stops the program's threads, for inspection only: no cycle does this. */
#ifndef MAYFLY_THREADS_STOP_H
#define MAYFLY_THREADS_STOP_H

#include "threads/thread.h"

/* Calls `run` with every other thread held and glibc's lock on threads taken. They may be stopped
 * inside malloc or stdio. The caller is the asker. */
void threads_stop(void (*run)(void *), void *context);

/* With that lock held: the program's thread after `owner`, the first if that is NULL, or NULL. */
struct os_thread *threads_next_stopped(struct os_thread *owner);

#endif
