/* Cells that a program has freed itself, under plain stores. There a cell may be reused with
 * whatever colour it has, since marking sees any store into it. The sweep knows nothing of these
 * lists, so they are dropped in the stop that ends marking, and their cells are then garbage.
 *
 * A thread's own lists are a struct mf_freed_; see detail/freed.h. */
#ifndef MAYFLY_HEAP_FREED_H
#define MAYFLY_HEAP_FREED_H

#include "heap/layout.h"

#include <mayfly/detail/freed.h>

/* A thread that frees more than this of one class leaves it to any thread. */
enum { FREED_BATCH_BYTES = 128 * 1024 };

/* ---- For a busy thread ---- */

/* Makes sure that the thread has lists, and that they are open. NULL if memory runs out. */
struct mf_freed_ *freed_open(struct mf_freed_ **own);
void freed_share(struct mf_freed_ *freed, bool traced, unsigned size_class);
/* Fills an empty list from what was shared, if there is any. */
void freed_take_shared(struct mf_freed_ *freed, bool traced, unsigned size_class);
/* For a thread that is ending. */
void freed_close(struct mf_freed_ *freed);

/* ---- From any thread ---- */

/* A hint: whether freed_take_shared would find something. */
bool freed_has_shared(bool traced, unsigned size_class);
/* Since the start. Another thread's bytes count once it has taken a slow path. */
struct mf_turnover_ freed_turnover(void);

/* With the world stopped. */
void freed_drop_shared(void);

#endif
