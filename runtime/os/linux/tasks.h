/* Lists threads with the kernel's help, where the C library's own list cannot be borrowed. */
#ifndef MAYFLY_OS_LINUX_TASKS_H
#define MAYFLY_OS_LINUX_TASKS_H

#include "os/linux/records.h"

void tasks_start(void);

/* With the records held. They mean what os_threads_next and os_thread_id do. */
struct record *tasks_next(struct record *record);
int tasks_id(struct record *record);

/* For a copy of the stopped process, in which the kernel knows of none of its threads: from now on
 * they are as the last walk found them. */
void tasks_freeze(void);

/* Returns true if the caller was made by a raw clone, and leaves it out of the list from now on.
 * Safe in a signal handler. */
bool tasks_exclude_raw_clone(void);

#endif
