/* The writable data of the program and of the libraries that it has loaded. */
#ifndef MAYFLY_OS_MODULES_H
#define MAYFLY_OS_MODULES_H

#include "os/system.h"

/* A walk over all globals, in pieces between which modules may come and go. Zero it to begin. */
struct os_globals_walk {
    bool small_done;
    uintptr_t large_from; /* big segments are visited in order of address, up to here so far */
};

/* Visits the next piece. Returns true when that was the last. */
bool os_visit_globals(struct os_globals_walk *walk, os_range_fn *visit, void *context);

/* Whether the dynamic symbols of a module other than Mayfly's own have the name. */
bool os_is_imported(const char *name);

/* The globals of the program itself, which is never unloaded; none before the first walk. Safe in a
 * signal handler. */
struct os_range {
    uintptr_t start;
    size_t bytes;
};
struct os_range os_program_globals(void);

/* Calls `run` while no other thread can load or unload a module. */
void os_with_modules_locked(void (*run)(void *), void *context);

#endif
