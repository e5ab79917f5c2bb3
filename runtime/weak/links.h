/* The table of links: words that the program reads with plain loads, and that are zeroed when an
 * object dies. Adding a link shades its object and its holder, so only full cycles look here. */
#ifndef MAYFLY_WEAK_LINKS_H
#define MAYFLY_WEAK_LINKS_H

#include "grey/walk.h"

/* ---- For a thread that is not busy. These return 0 or an error number. ---- */

int links_add(void **link, const void *object, enum mf_link_kind kind);
int links_remove(void **link, enum mf_link_kind kind);
int links_move(void **link, void **to, enum mf_link_kind kind);
size_t links_count(void);
/* Has one full cycle, of that number or a later one, treat links as weak. 0 takes that back. */
void links_weaken_from(uint64_t full_cycle);

/* ---- With the cycle lock, in a full cycle. The passes return true when they are over. ---- */

void links_begin_cycle(uint64_t full_cycle, bool always_weak);
bool links_shade_some(uint64_t deadline);
/* After marking has ended: zeroes the short links to the dead. */
bool links_clear_some(uint64_t deadline);
/* After resurrection: zeroes the long ones too, and drops those that lie in the dead. */
bool links_finish_some(uint64_t deadline);

/* For fork, and for stopping the world. */
void links_lock(void);
void links_unlock(void);
/* With the lock held: the objects that links keep alive. */
void links_visit(os_range_fn *visit, void *context);

#endif
