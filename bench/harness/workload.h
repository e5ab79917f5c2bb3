/* What the harness gives a workload. Every thread runs the same function, which builds its live
 * data, calls start_timing, works in steps of a few microseconds, calls stop_timing, and then adds
 * its live data to the checksum. The Go and Java harnesses mirror this file. */
#ifndef BENCH_WORKLOAD_H
#define BENCH_WORKLOAD_H

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "clock.h"
#include "delays.h"
#include "peer.h"

/* Only its own thread touches it during a run. No collector scans it. */
struct thread {
    _Alignas(128) unsigned index;
    unsigned count;
    double work, live;
    uint64_t random, checksum, operations;
    uint64_t failures; /* times that the program ran out of something */
    uint64_t step_start_ns;
    struct delays delays, timed_delays; /* so far, and as they were at stop_timing */
};

struct workload {
    const char *suite, *name;
    void (*run)(struct thread *); /* NULL if it is a program of its own */
    enum shape { ANY_THREADS, IN_PAIRS, EIGHT_THREADS, PACED /* its wall time is fixed */ } shape;
};

/* Each list ends with a null name. A peer may be built without all but the first. */
extern const struct workload programs[];
__attribute__((weak)) extern const struct workload awkward_programs[], single_calls[],
    weak_probes[], scaling_probes[];

/* Ends the run with no result, because this machine lacks something. */
_Noreturn void skip(const char *reason);

/* Takes time that this thread has just spent out of the run's wall and CPU times. */
void leave_out(uint64_t ns);

/* Each waits for all threads. */
void meet(void);
void start_timing(struct thread *thread);
void stop_timing(struct thread *thread);

static inline size_t share(const struct thread *thread, double total)
{
    size_t part = (size_t)(total / thread->count);
    return part ? part : 1;
}

/* This thread's part of the operations that a default run does in all. */
static inline size_t work_share(struct thread *thread, size_t total)
{
    return thread->operations = share(thread, (double)total * thread->work);
}

/* This thread's part of the items that a default run keeps alive in all. */
static inline size_t live_share(const struct thread *thread, size_t total)
{
    return share(thread, (double)total * thread->live);
}

/* Ends a step. Its weight is its length, so many short steps cannot hide a long one. */
static inline void end_step(struct thread *thread)
{
    uint64_t now = now_ns(), length = now - thread->step_start_ns;
    delays_add(&thread->delays, length, length);
    thread->step_start_ns = now;
}

/* Ends a step after every `period` operations. */
static inline void end_operation(struct thread *thread, size_t index, size_t period)
{
    if (index % period == period - 1)
        end_step(thread);
}

static inline void check(struct thread *thread, uint64_t value)
{
    thread->checksum = thread->checksum * 31 + value;
}

/* The high half of a 64-bit linear congruential generator. */
static inline uint64_t random_bits(struct thread *thread)
{
    thread->random = thread->random * 6364136223846793005 + 1442695040888963407;
    return thread->random >> 32;
}

static inline size_t random_below(struct thread *thread, size_t limit)
{
    return random_bits(thread) * limit >> 32;
}

#endif
