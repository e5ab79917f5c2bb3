/* Boehm's allocation lock. Here it keeps links from disappearing, and guards the list of roots. */
#ifndef MAYFLY_CC_LOCK_H
#define MAYFLY_CC_LOCK_H

#include <stdbool.h>

/* They nest: Boehm's lock does nothing in a program with one thread, so such programs may. */
void mf_cc_lock(void);
void mf_cc_unlock(void);

/* Fails if any thread holds it, even this one. */
bool mf_cc_try_lock(void);
bool mf_cc_holds_lock(void);

#endif
