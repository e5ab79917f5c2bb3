/* Finds the function whose frame holds a word of a stack, by the unwind tables. */
#ifndef MAYFLY_OS_FRAMES_H
#define MAYFLY_OS_FRAMES_H

#include "os/system.h"

/* A call that is under way, in the calling thread or in one that is held still. */
struct os_call {
    uintptr_t stack_pointer, return_address, frame_pointer; /* as they will be when it returns */
};

/* Gives an address just past an instruction of that function, or 0 if it cannot be told. Functions
 * for which `only_saves` holds pass the word on to their callers, as a signal's frame does. */
uintptr_t os_function_holding(const void *slot, struct os_call innermost,
                              bool (*only_saves)(uintptr_t code));

#endif
