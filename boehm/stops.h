/* The library's hooks in the runtime's stops. */
#ifndef MAYFLY_BOEHM_STOPS_H
#define MAYFLY_BOEHM_STOPS_H

#include <stdbool.h>

/* Whether this thread is in the midst of a stop, and so perhaps in a callback of the program's. */
extern _Thread_local bool stop_is_ours;

/* Switches the process to plain stores, and sets the hooks. It may be called again. */
void stops_start(void);

/* Sets the plausible addresses, once the heap exists. */
void stops_publish_heap(void);

#endif
