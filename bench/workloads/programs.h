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
void run_pipeline(struct thread *thread);
void run_map(struct thread *thread);
void run_strings(struct thread *thread);
void run_parser(struct thread *thread);
void run_server(struct thread *thread);
void run_key_value(struct thread *thread);

enum { MAX_TEXT = 512 };

/* Counts up from 0, over and over. */
extern unsigned char source_text[256 + MAX_TEXT];

/* Stands for any text or payload that a program copies from its input. */
static inline unsigned char *new_bytes(size_t size, uint64_t seed)
{
    return memcpy(NEW_DATA(size), source_text + seed % 256, size);
}

/* Reads both ends, so that a payload that was freed too early changes the checksum. */
static inline void check_bytes(struct thread *thread, const unsigned char *bytes, size_t size)
{
    check(thread, size + bytes[0] + bytes[size - 1]);
}

#endif
