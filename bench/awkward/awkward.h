/* Ordinary programs that are hard on a collector's memory or delays. The live factor scales
 * whatever makes each one hard. */
#ifndef BENCH_AWKWARD_H
#define BENCH_AWKWARD_H

#include <pthread.h>

#include "workload.h"

/* large.c */
void run_scratch_buffers(struct thread *thread);
void run_sparse_buffers(struct thread *thread);
void run_fitted_vector(struct thread *thread);
/* finalizers.c */
void run_slow_finalizers(struct thread *thread);
void run_descriptors(struct thread *thread);
void run_owners(struct thread *thread);
/* queues.c */
void run_lock_free_queue(struct thread *thread);
void run_stale_buffer(struct thread *thread);
/* stalls.c */
void run_deep_stack(struct thread *thread);
void run_fork(struct thread *thread);
void run_low_priority(struct thread *thread);
void run_busy_threads(struct thread *thread);
void run_long_read(struct thread *thread);
/* container.c */
void run_container(struct thread *thread);

/* Live data in a table of short lists. */
enum { SHELF_SLOT_BYTES = 256 };
struct shelf {
    struct box **slots;
    size_t count;
};

struct shelf fill_shelf(size_t bytes);
/* Replaces random slots, in steps. */
void churn_shelf(struct thread *thread, const struct shelf *shelf, size_t replacements);
/* The checksum does not depend on which slots were replaced. */
void check_shelf(struct thread *thread, const struct shelf *shelf);

/* With a `stack_bytes` of 0, the stack has the default size. */
pthread_t start_thread(void *(*run)(void *), void *argument, size_t stack_bytes);

#endif
