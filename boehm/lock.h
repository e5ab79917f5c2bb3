/* Boehm's allocation lock: GC_alloc_lock and GC_alloc_unlock. Allocation does not take it here, but
 * every stop of the program's threads does. So what it guards is whole whenever roots are marked,
 * and links do not disappear under its holder.
 *
 * A fork takes it after the runtime's own locks, so the library holds it over no call that takes
 * one of those. */
#ifndef MAYFLY_BOEHM_LOCK_H
#define MAYFLY_BOEHM_LOCK_H

#include "common.h"

/* Takes the lock, unless another thread holds it for more than a moment. */
bool lock_try(void);
/* Whether this thread holds it, or is waiting for it. Safe in a signal handler. */
bool lock_is_ours(void);

#endif
