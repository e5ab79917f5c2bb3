/* What Mayfly must know of a C library's threads. One file for each library provides it, checks
 * what it assumes, and only reads. */
#ifndef MAYFLY_OS_LINUX_LIBC_H
#define MAYFLY_OS_LINUX_LIBC_H

#include "os/threads.h"

/* The signal for handshakes: one that the library keeps for itself, so that programs leave it
 * be. */
#ifdef __GLIBC__
enum { LIBC_SIGNAL = 33, LIBC_HAS_ROLL_CALLS = false };
#else
enum { LIBC_SIGNAL = 34, LIBC_HAS_ROLL_CALLS = true };
#endif

#define FIELD(T, base, offset) ((T *)((uintptr_t)(base) + (offset)))

/* Ends the program if a check fails. */
void libc_start(void);

/* Where the kernel left argc, above the main thread's frames. */
const char *libc_main_stack_end(void);
/* Both NULL for the main thread. */
struct os_stack libc_stack(pthread_t thread);
void **libc_result(pthread_t thread);

/* Before a walk over the threads, outside any signal handler. */
void libc_learn_modules(void);
bool libc_visit_locals(pthread_t thread, bool interrupted, os_range_fn *visit, void *context);

/* The next in a ring of all running threads, or 0 if the library does not tell. */
pthread_t libc_next_thread(pthread_t thread);

#endif
