/* Finds the roots that a thread holds. */
#ifndef MAYFLY_COLLECTOR_THREAD_ROOTS_H
#define MAYFLY_COLLECTOR_THREAD_ROOTS_H

#include "threads/thread.h"

/* Visits the thread's stack, with its saved registers, and then its thread-locals. The thread is
 * the caller or is held still, and its stack_pointer is set. Returns false if they cannot all be
 * read now. */
bool thread_visit_roots(struct os_thread *owner, os_range_fn *visit_stack,
                        os_range_fn *visit_locals, void *context);

#endif
