/* When disappearing links get to disappear. */
#ifndef MAYFLY_CC_LINKS_H
#define MAYFLY_CC_LINKS_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>

/* Whether one was ever registered. */
extern atomic_bool mf_cc_has_links;

/* If there are links and the caller does not hold the lock, runs a full cycle that clears the dead
 * ones, and returns true. */
bool mf_cc_collect_links(void);

/* Does that now and then. The caller is about to allocate `bytes`, by a slow path. */
void mf_cc_poll_links(size_t bytes);

#endif
