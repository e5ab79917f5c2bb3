/* Under the verifier: the call that allocated each object. */
#ifndef MAYFLY_INSPECT_BIRTHS_H
#define MAYFLY_INSPECT_BIRTHS_H

#include "os/backtrace.h"

#include <stddef.h>
#include <stdint.h>

void births_start(void);
void births_note(size_t object, const void *caller);
/* For an object that was sampled: looks past libgc for the program's own call. */
void births_refine(size_t object, const struct os_backtrace *calls);

/* The call's return address; 0 if the object is so new that it has not been noted. */
uintptr_t births_caller(size_t object);
/* Adds a line to the report that was just begun. */
void births_tell(size_t object);

#endif
