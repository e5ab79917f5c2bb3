/* What /proc tells of the process: its memory, the files of its code, and its threads' names.
 * Nothing here calls malloc or stdio, so it works while the world is stopped. Without /proc it
 * finds nothing. */
#ifndef MAYFLY_OS_PROC_H
#define MAYFLY_OS_PROC_H

#include "os/output.h"

/* Visits the writable memory that no file is behind, as malloc and mmap give it. It leaves out the
 * stacks of threads, running or ended, and what comes from os_map. Where that cannot be told from
 * the rest, as under qemu-user, it visits nothing. One thread at a time may call it. */
void os_visit_anonymous_memory(os_range_fn *visit, void *context);

enum { OS_LONGEST_BUILD_ID = 32 };

/* An executable mapping of a file. */
struct os_code {
    uintptr_t start, end;
    uint64_t offset; /* of `start` in the file */
    uintptr_t bias;  /* what the loader added to the file's addresses */
    const char *path;
    char build_id[2 * OS_LONGEST_BUILD_ID + 1]; /* in hexadecimal; empty if there is none */
};

/* The program's own comes first. The caller keeps modules from being unloaded. */
void os_visit_code(void (*visit)(const struct os_code *code, void *context), void *context);

/* Empty if it cannot be told. */
void os_name_of_thread(char name[OS_THREAD_NAME_BYTES], int process, int thread);

#endif
