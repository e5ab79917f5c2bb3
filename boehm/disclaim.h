/* Boehm's disclaim procedures, which are asked before an object of their kind is reclaimed. */
#ifndef MAYFLY_BOEHM_DISCLAIM_H
#define MAYFLY_BOEHM_DISCLAIM_H

#include "common.h"

/* It lasts for ever. */
struct disclaimer {
    GC_disclaim_proc procedure;
    enum mf_finalizer_order order;
};

/* Has the procedure asked when the object dies. If it has died and the procedure has yet to be
 * asked, that is called off. Returns false if memory runs out. */
bool disclaim_watch(void *object, const struct disclaimer *disclaimer);

/* The object whose procedure this thread is in, or NULL. */
const void *disclaim_current(void);

#endif
