/* A thread's allocator: it claims runs of free cells, zeroes them and paints them young, so that
 * the inline path only bumps a cursor. A class that the thread seldom uses gets single cells from
 * a span that threads share, which keeps many types in many threads cheap. */
#ifndef MAYFLY_HEAP_ALLOCATOR_H
#define MAYFLY_HEAP_ALLOCATOR_H

#include "heap/sampling.h"
#include "heap/spans.h"

/* It belongs to its thread, or to whoever answers a handshake for it. Zero is a valid start, once
 * `young` is set. */
struct allocator {
    struct run_table *table; /* NULL until a class has earned a run */
    uint32_t active;         /* the first run that has a span or was used lately */
    size_t cells_taken;      /* from shared spans */
    struct mf_freed_ *freed; /* NULL until the program frees or reuses a cell */
    size_t unbilled;         /* claimed, and not yet added to allocator_total */
    struct sampler sampler;
    size_t credit; /* of large objects that it has freed, which still count as used */
    unsigned young;
    bool closed; /* the thread is exiting, and keeps nothing */
};

/* What a thread's inline paths use until it has runs of its own. */
extern const struct mf_run_ allocator_no_runs[RUNS];

/* Takes a cell from the calling thread's run for the class, if that has one. */
ALWAYS_INLINE bool allocator_bump(const struct cell_class *class, void **cell)
{
    size_t run = atomic_load_explicit(&class->run, memory_order_relaxed);
    return mf_bump_(run * sizeof(struct mf_run_), class->bytes, cell);
}

/* Refills the class's run, which is used up, and takes a cell from it. Returns NULL at the
 * limit. */
void *allocator_refill(struct allocator *allocator, struct cell_class *class);

/* Gives up all runs and spans; they stay painted until they are swept. `interrupted` says that the
 * thread may be inside mf_bump_. Safe in a signal handler. */
void allocator_retire(struct allocator *allocator, bool interrupted);
void allocator_close(struct allocator *allocator);

/* While the world is stopped: makes the cells that are still in the runs count as not handed out,
 * or undoes that. */
void allocator_hide_unused(const struct allocator *allocator, bool hide);

/* A large object that takes the place of one that the thread has freed is not billed, and so brings
 * no cycle nearer. The second returns how much of such an object is left to bill. */
void allocator_credit(struct allocator *allocator, size_t bytes);
size_t allocator_spend_credit(struct allocator *allocator, size_t bytes);

/* Adds what the thread has claimed to the total, and returns how much that was. */
size_t allocator_bill(struct allocator *allocator);
/* The bytes claimed by all threads since the start. */
uint64_t allocator_total(void);

/* Bytes that are claimed and not freed, holes too few to reuse included. */
size_t allocator_used_bytes(void);

#endif
