/* All that Mayfly knows of glibc's internals: its list of threads, and where a thread keeps its
 * stack, thread-locals, key values, argument and result. The list has every thread, however it was
 * made and whenever Mayfly was loaded, so threads need no registration. */
#ifndef MAYFLY_OS_THREADS_H
#define MAYFLY_OS_THREADS_H

#include "os/system.h"

/* A thread's descriptor; a pthread_t points to one. */
struct os_thread;

/* Learns the layout and checks it, or ends the program. Call it before anything else here. */
void os_threads_start(void);

struct os_thread *os_thread_self(void);
size_t os_static_tls_bytes(void);

/* The lock keeps threads from being created or disposed of, and so keeps their memory mapped. */
bool os_threads_try_lock(void);
void os_threads_unlock(void);

/* With the lock held: the thread after `thread`, the first if that is NULL, or NULL at the end.
 * The list includes threads that have not started, and those that ended and are not joined. */
struct os_thread *os_threads_next(struct os_thread *thread);
/* With the lock held: whether a thread was made or disposed of since the last call. */
bool os_threads_changed(void);

/* The process ends with the last thread that glibc counts. This takes one off the count, and
 * returns how many it leaves. */
unsigned glibc_uncount_thread(void);
void glibc_recount_thread(void);
unsigned glibc_counted_threads(void);

/* The recursive lock of dl_iterate_phdr, which keeps modules from coming and going. fork leaves it
 * as it was, held by a thread that the child may not have. */
bool os_modules_try_lock(void);
void os_modules_unlock(void);
void os_modules_reset_lock(void);

/* Makes streams on file descriptors call `replacement` in place of `function`, which is
 * _IO_file_read or _IO_file_write. They make their system calls past any interposer. */
void os_replace_in_stdio(uintptr_t function, uintptr_t replacement);

void os_thread_prefetch(const struct os_thread *thread);

/* The kernel's id, or 0 if the thread is not running. */
int os_thread_id(const struct os_thread *thread);
void **os_thread_argument(struct os_thread *thread);
void **os_thread_result(struct os_thread *thread);

/* Where `thread` has the initial-exec variable that is at `own` in the calling thread. */
static inline void *os_thread_variable(struct os_thread *thread, void *own)
{
    return (void *)((uintptr_t)thread + (uintptr_t)own - (uintptr_t)os_thread_self());
}

struct os_stack {
    const char *low, *high;
};

/* The stack that the thread was born with. The main thread's is mapped only as far as it grew. */
struct os_stack os_thread_stack(const struct os_thread *thread);

/* Visits the thread's thread-locals, key values, argument and result. The thread must be the
 * caller or be held still. Returns false if a signal caught it rearranging them. */
bool os_thread_visit_locals(struct os_thread *thread, os_range_fn *visit, void *context);

/* Calls `run` if cancellation or a longjmp passes the frame that holds `guard`. */
struct os_cleanup {
    void *fields[4];
};
void os_cleanup_push(struct os_cleanup *guard, void (*run)(void *));
void os_cleanup_pop(struct os_cleanup *guard);

#endif
