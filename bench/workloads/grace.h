/* Puts off a free until no thread can still be reading the object, which is what a lock-free
 * structure needs in place of a collector. The scheme is quiescent-state-based reclamation: readers
 * pay nothing, and each thread frees what it retired. */
#ifndef BENCH_GRACE_H
#define BENCH_GRACE_H

#include "workload.h"

/* One thread calls it before any other call. */
void grace_start(unsigned threads);

void grace_retire(const struct thread *thread, void *object);

/* The thread holds no pointer to a shared object now. */
void grace_pass(const struct thread *thread);

/* Nor will it ever again. */
void grace_leave(const struct thread *thread);

#endif
