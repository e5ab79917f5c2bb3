/* Stops the program's threads: for inspection, and to end marking under plain stores. The caller is
 * the asker, and is busy.
 *
 * No thread is stopped while it is busy or shielded, so none then holds a lock of Mayfly's. It may
 * be inside malloc or stdio. */
#ifndef MAYFLY_THREADS_STOP_H
#define MAYFLY_THREADS_STOP_H

#include "threads/thread.h"

/* Holds every other thread, and keeps threads and modules from coming and going. Returns false,
 * having let all go, if that makes no progress; the next try is more patient. Unless `help` is
 * NULL, a thread that stops calls it before it sleeps. */
bool threads_try_stop(void (*help)(void));
/* Lets them go. Those that have yet to answer the current request will get `message` instead. */
void threads_resume(uint32_t message);

/* Calls `run` with every other thread held. The caller may have stopped them already. */
void threads_stop(void (*run)(void *), void *context);

/* During a stop, of a thread that has an id: whether it is the program's, and is held or is the
 * caller. A background thread goes on, and one that it starts meanwhile looks like the program's at
 * first. Such a thread has no roots yet, and is not held. */
bool thread_is_stopped(struct os_thread *owner);
/* The stopped thread after `owner`, the first if that is NULL, or NULL at the end. */
struct os_thread *threads_next_stopped(struct os_thread *owner);
/* How many of them were running when it began. */
unsigned threads_were_running(void);

#endif
