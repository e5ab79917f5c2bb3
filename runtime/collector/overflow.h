/* Recovery from a grey set that ran out of chunks. */
#ifndef MAYFLY_COLLECTOR_OVERFLOW_H
#define MAYFLY_COLLECTOR_OVERFLOW_H

#include <stdbool.h>

/* For the holder of the cycle lock, once the set is drained. Takes a step, or returns false if
 * there is nothing to recover. */
bool overflow_recover_some(unsigned parity);
/* For the child of a fork during a cycle, which has lost what other threads had shaded. */
void overflow_after_fork(unsigned parity);
/* Whether some objects are grey without being in any chunk. */
bool overflow_is_pending(void);

#endif
