/* Runs the reader and every command on untrusted bytes, for the fuzzer and the mutation test. */
#ifndef MAYFLY_TESTS_EXERCISE_H
#define MAYFLY_TESTS_EXERCISE_H

#include "heap.h"

/* As heap_read. */
char *read_bytes(struct heap *heap, const void *bytes, size_t count);

/* Mends the checksum, so that damage reaches the code behind that check. */
void reseal(unsigned char *bytes, size_t count);

/* Returns whether the bytes were accepted. Aborts if a command prints JSON that is not valid. */
bool exercise(const void *bytes, size_t count);

#endif
