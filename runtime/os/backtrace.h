/* The calling thread's return addresses, from the compiler's own unwinder. */
#ifndef MAYFLY_OS_BACKTRACE_H
#define MAYFLY_OS_BACKTRACE_H

#include "os/system.h"

enum { OS_DEEPEST_BACKTRACE = 32 };

/* Innermost first. The instruction of each frame is the one that ends at its address. */
struct os_backtrace {
    size_t depth;
    uintptr_t frames[OS_DEEPEST_BACKTRACE];
};

/* Leaves out the frames inside `first`, which is always the first that it gives. It may wait for
 * the loader's lock, so the thread must not be busy. */
void os_backtrace_take(struct os_backtrace *calls, uintptr_t first);

#endif
