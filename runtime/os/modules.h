/* The writable data of the program and of the libraries that it has loaded. */
#ifndef MAYFLY_OS_MODULES_H
#define MAYFLY_OS_MODULES_H

#include "os/system.h"

/* Like dl_iterate_phdr, but it may be called during a stop, and in a copy of the stopped process.
 */
struct dl_phdr_info;
typedef int os_module_fn(struct dl_phdr_info *module, size_t size, void *context);
int os_visit_modules(os_module_fn *visit, void *context);

/* Calls `stop`, which stops the other threads, and returns what it does. Returns false too if one
 * of them was stopped where it would keep os_visit_modules waiting. */
bool os_stop_clear_of_loader(bool (*stop)(void));

/* A walk over all globals, in pieces between which modules may come and go. Zero it to begin. */
struct os_globals_walk {
    bool small_done;
    bool held_up;         /* the last call found another thread listing or changing the modules */
    uintptr_t large_from; /* big segments are visited in order of address, up to here so far */
    /* If set, it is offered the pieces of large segments. It returns how far it has dealt with one,
     * or NULL to have it visited. */
    const char *(*take_large)(const char *start, const char *end, bool anonymous, void *context);
};

/* Visits the next piece, unless it is held up. Returns true when that was the last. */
bool os_visit_globals(struct os_globals_walk *walk, os_range_fn *visit, void *context);

/* From now on, only those parts of a module's globals are visited for which `sift` calls `keep`.
 * Mayfly's own always are. */
typedef void os_sift_fn(const char *module, const char *start, const char *end, os_range_fn *keep,
                        void *context);
void os_sift_globals(os_sift_fn *sift);

/* Whether the dynamic symbols of a module other than Mayfly's own have the name. */
bool os_is_imported(const char *name);

/* The globals of the program itself, which is never unloaded; none before the first walk. Safe in a
 * signal handler. */
struct os_range {
    uintptr_t start;
    size_t bytes;
};
struct os_range os_program_globals(void);

/* The recursive lock of dl_iterate_phdr, where it can be had; elsewhere these do nothing. fork
 * leaves it as it was, held by a thread that the child may not have. */
bool os_modules_try_lock(void);
void os_modules_unlock(void);
void os_modules_reset_lock(void);

/* The C library's definition of a function that Mayfly also defines, or NULL if it has none. */
void *os_find_original(const char *name);

/* From now on, all modules call `replacement` in place of the function whose address is in the
 * variable at `original`, which keeps it. Returns an errno value. */
int os_redirect(const void *original, void (*replacement)(void));
/* Writes to a module's memory, even where that is read-only. Returns an errno value. */
int os_set_module_word(uintptr_t *word, uintptr_t value);
/* What the entry of a module's dynamic section with that tag points to, or NULL. */
void *os_module_table(const struct dl_phdr_info *module, int tag);

/* Where that can be done, makes streams on file descriptors read or write by `replacement`, and
 * sets `original` to what they called before. */
struct os_stream_hook {
    long (*replacement)(long stream, long buffer, long bytes);
    void (*original)(void);
};
void os_hook_streams(struct os_stream_hook *reading, struct os_stream_hook *writing);

/* Keeps dlclose from unloading the module that Mayfly is linked into. */
void os_stay_loaded(void);

#endif
