/* All that Mayfly knows of glibc's internals: its list of threads, and where a thread keeps its
 * stack, thread-locals, key values, argument and result. The list has every thread, however it was
 * made and whenever Mayfly was loaded, so threads need no registration. */
#ifndef MAYFLY_OS_GLIBC_H
#define MAYFLY_OS_GLIBC_H

#include "os/system.h"

/* A thread's descriptor; a pthread_t points to one. */
struct glibc_thread;

/* Learns the layout and checks it, or ends the program. Call it before anything else here. */
void glibc_start(void);

struct glibc_thread *glibc_self(void);
size_t glibc_static_tls_bytes(void);

/* The lock keeps threads from being created or disposed of, and so keeps their memory mapped. */
bool glibc_try_lock_threads(void);
void glibc_unlock_threads(void);

/* With the lock held: the thread after `thread`, the first if that is NULL, or NULL at the end.
 * The list includes threads that have not started, and those that ended and are not joined. */
struct glibc_thread *glibc_next_thread(struct glibc_thread *thread);
/* With the lock held: whether a thread was made or disposed of since the last call. */
bool glibc_threads_changed(void);

/* The process ends with the last thread that glibc counts. This takes one off the count, and
 * returns how many it leaves. */
unsigned glibc_uncount_thread(void);
unsigned glibc_counted_threads(void);

/* The recursive lock of dl_iterate_phdr, which keeps modules from coming and going. fork leaves it
 * as it was, held by a thread that the child may not have. */
bool glibc_try_lock_modules(void);
void glibc_unlock_modules(void);
void glibc_reset_modules_lock(void);

/* Makes streams on file descriptors call `replacement` in place of `function`, which is
 * _IO_file_read or _IO_file_write. They make their system calls past any interposer. */
void glibc_replace_in_stdio(uintptr_t function, uintptr_t replacement);

void glibc_prefetch_thread(const struct glibc_thread *thread);

/* The kernel's id, or 0 if the thread is not running. */
int glibc_thread_id(const struct glibc_thread *thread);
void **glibc_argument(struct glibc_thread *thread);
void **glibc_result(struct glibc_thread *thread);

/* Where `thread` has the initial-exec variable that is at `own` in the calling thread. */
static inline void *glibc_variable_of(struct glibc_thread *thread, void *own)
{
    return (void *)((uintptr_t)thread + (uintptr_t)own - (uintptr_t)glibc_self());
}

struct glibc_stack {
    const char *low, *high;
};

/* The stack that the thread was born with. The main thread's is mapped only as far as it grew. */
struct glibc_stack glibc_stack_of(const struct glibc_thread *thread);

/* Visits the thread's thread-locals, key values, argument and result. The thread must be the
 * caller or be held still. Returns false if a signal caught it rearranging them. */
bool glibc_visit_locals(struct glibc_thread *thread, os_range_fn *visit, void *context);

/* Calls `run` if cancellation or a longjmp passes the frame that holds `guard`. */
struct glibc_guard {
    void *fields[4];
};
void glibc_guard_push(struct glibc_guard *guard, void (*run)(void *));
void glibc_guard_pop(struct glibc_guard *guard);

#endif
