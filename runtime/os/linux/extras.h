/* The extras: uses of a C library's private parts that make Mayfly quicker or less noticeable.
 * Each has a file of its own, checks what it assumes, and stays off if a check fails. */
#ifndef MAYFLY_OS_LINUX_EXTRAS_H
#define MAYFLY_OS_LINUX_EXTRAS_H

#include "os/threads.h"

#include <dlfcn.h>

/* False under MAYFLY_EXTRAS=0. */
bool extras_are_wanted(void);

/* The address of one of glibc's symbols, or NULL. */
#ifdef MAYFLY_STATIC
#define GLIBC_SYMBOL(name)                                                                         \
    __extension__({                                                                                \
        extern char linked##name[] __asm__(#name) __attribute__((weak, visibility("default")));    \
        (void *)linked##name;                                                                      \
    })
#else
#define GLIBC_SYMBOL(name) dlsym(RTLD_DEFAULT, #name)
#endif

/* glibc describes a field to debuggers by its size in bits, its number of elements and its offset.
 * This is 0 if there is no description. */
static inline size_t described_offset(const uint32_t *description)
{
    return description ? description[2] : 0;
}

/* ---- glibc's own list of threads, and its count of them ---- */

/* Returns whether the rest may be used. */
bool glibc_threads_start(void);
bool glibc_threads_try_lock(void);
void glibc_threads_unlock(void);
pthread_t glibc_threads_next(pthread_t thread);
bool glibc_threads_changed(void);
void glibc_thread_prefetch(pthread_t thread);
int glibc_thread_id(pthread_t thread);
void **glibc_thread_argument(pthread_t thread);
unsigned glibc_count_threads(int more);

/* ---- Its lock on the list of modules ---- */

void glibc_loader_start(void);

/* ---- Making a thread's system call again, after a signal ---- */

void replay_start(void);

#endif
