/* Picks allocations for a profile, with no test on the inline path. The cells that a thread takes
 * from one class are counted off in windows of about a period, and one cell of each window is
 * picked at random to stand for them all. A run ends just before that cell, so the slow path hands
 * it out. Every cell has the same chance, whatever pattern the program allocates in. */
#ifndef MAYFLY_HEAP_SAMPLING_H
#define MAYFLY_HEAP_SAMPLING_H

#include "os/cpu.h"
#include "os/system.h"

/* Is told of a new object, by the thread that made it, which is not busy. The object stands for
 * `weight` objects in a profile, which is 0 unless it was picked. `caller` is the return address of
 * the program's call. */
typedef void sampling_observer(const void *object, size_t bytes, size_t weight, const void *caller);

extern struct sampling {
    /* NULL while sampling is off. Its release pairs with the acquire in sampling_report. */
    _Alignas(CACHE_LINE) sampling_observer *_Atomic observer;
    _Atomic size_t period;     /* in bytes; with 0, nothing is picked */
    _Atomic bool every_object; /* the observer also wants those that are not picked */
} sampling;

/* One for each run. Zero it when the run is given up. */
struct sample_window {
    uint32_t cells, picked, used;
};

/* A thread's own. Zero is a valid start. */
struct sampler {
    uint64_t random;
    uint32_t weight; /* of the cell that the slow path is handing out */
    bool weighed;    /* that cell is from a run, and `weight` is set */
};

ALWAYS_INLINE bool sampling_is_on(void)
{
    return unlikely(atomic_load_explicit(&sampling.observer, memory_order_relaxed));
}

/* How many of `most_bytes` the next run may have. */
size_t sampling_shorten_run(struct sampler *sampler, struct sample_window *window,
                            size_t cell_bytes, size_t most_bytes);
/* That run has got `cells`, and the slow path hands out the first. */
void sampling_count_run(struct sampler *sampler, struct sample_window *window, size_t cells);

/* Each slow path calls this last. Returns `object`, which is alive until then. */
void *sampling_report(struct sampler *sampler, void *object, size_t bytes, const void *caller);

#endif
