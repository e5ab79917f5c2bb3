/* The workloads that stand for whole programs. */
#ifndef BENCH_PROGRAMS_H
#define BENCH_PROGRAMS_H

#include <string.h>

#include "workload.h"

void run_trees(struct thread *thread);
void run_cache(struct thread *thread);
void run_queue(struct thread *thread);
void run_splay(struct thread *thread);
void run_interpreter(struct thread *thread);
void run_server(struct thread *thread);

/* Stands for any text or payload: `size` bytes, each the low byte of `fill`. */
static inline unsigned char *new_bytes(size_t size, uint64_t fill)
{
    return memset(NEW_DATA(size), (unsigned char)fill, size);
}

/* Reads both ends, so that a payload that was freed too early changes the checksum. */
static inline void check_bytes(struct thread *thread, const unsigned char *bytes, size_t size)
{
    check(thread, size + bytes[0] + bytes[size - 1]);
}

#endif
