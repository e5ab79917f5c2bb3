/* Calls what a library such as libgc.so.1 has asked to be called in stops, to find roots and to
 * mark objects. See detail/plain.h. */
#ifndef MAYFLY_THREADS_HOOKS_H
#define MAYFLY_THREADS_HOOKS_H

#include "heap/layout.h"

#include <mayfly/detail/plain.h>

/* ---- With the cycle lock ---- */

bool hooks_allow_stop(void);
void hooks_tell(enum mf_event_ event, bool full);

/* With the world stopped and no marker at work: visits the roots that the hook marks, or the ranges
 * that the procedure of an object marks. The first is also for a stop that marks. */
void hooks_visit_roots(os_range_fn *visit, void *context);
void hooks_visit_edges(size_t object, os_range_fn *visit, void *context);

/* ---- From any thread ---- */

bool hooks_have_procedures(void);
struct layout *hooks_layout_of(struct mf_kind_ *kind);

#endif
