/* A stop under plain stores: holds the program's threads, and lets them help with marking. Only the
 * holder of the cycle lock may call these. */
#ifndef MAYFLY_COLLECTOR_PLAIN_STOP_H
#define MAYFLY_COLLECTOR_PLAIN_STOP_H

#include <stdbool.h>
#include <stddef.h>

void plain_stop_start(unsigned cores);

/* Returns false if the threads cannot be stopped now. `full` is for the hooks. */
bool plain_stop(bool full);
/* Has every thread take the current young colour, and lets it go. */
void plain_resume(bool full);

/* During a stop: lets the markers in, stopped threads among them. */
void plain_admit_markers(void);
/* Returns when all have left. */
void plain_dismiss_markers(void);

/* During a stop: shades from the roots that the program's hook names, and adds their size to
 * `*bytes`. Call it first. The hook may say where stacks end, and it does not expect the program's
 * mark procedures to run beside it. */
void plain_shade_hooked_roots(size_t *bytes);
/* The same for every other root that has no barrier. Returns false if a thread was caught while its
 * roots could not be read. */
bool plain_shade_roots(size_t *bytes);
/* The same for the collected stacks that marking has reached since. Returns whether there were
 * any. */
bool plain_shade_reached_stacks(size_t *bytes);

void plain_forget_after_fork(void);

#endif
