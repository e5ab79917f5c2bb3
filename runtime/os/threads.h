/* The threads of the process: a list of them all, whoever made them, and where each keeps its stack
 * and its thread-locals. With interrupt.h and modules.h, this is what a port has to provide. */
#ifndef MAYFLY_OS_THREADS_H
#define MAYFLY_OS_THREADS_H

#include "os/system.h"

struct os_thread;

/* Learns what it needs of the C library, or ends the program. Only a thread's own record may be
 * used before this. */
void os_threads_start(void);

struct os_thread *os_thread_self(void);
size_t os_static_tls_bytes(void);

/* ---- Records ---- */

/* Each thread has this many bytes for the layers above. They start as zeros, and last as long as
 * the thread. They are not thread-locals, of which a library that dlopen loads can have few. */
enum { OS_RECORD_BYTES = 640 };

/* The calling thread's, or NULL if it has none yet. */
extern __thread void *os_own_record __attribute__((tls_model("initial-exec")));
/* Returns NULL if memory runs out, or in the child of vfork. Safe in a signal handler. */
void *os_make_own_record(void);
/* For the caller, or with the lock held for a thread that has had an id. */
void *os_thread_record(struct os_thread *thread);

/* ---- The list ---- */

/* While the lock is held, the threads that were listed stay valid, and pthread_create waits. */
bool os_threads_try_lock(void);
void os_threads_unlock(void);

/* With the lock held: the thread after `thread`, the first if that is NULL, or NULL at the end. The
 * list includes threads that have not started, and those that ended and are not joined. If some may
 * be missing, it ends with a stand-in for them, which no signal reaches. It calls no malloc. */
struct os_thread *os_threads_next(struct os_thread *thread);
/* With the lock held: whether a thread's result may have left the list since the last call. Unless
 * the list needs telling, it is also true after any thread has come or gone. */
bool os_threads_changed(void);
/* With the lock held: whether a thread was born with a stack that ends in the range. */
bool os_threads_have_stack_in(const char *start, const char *end);
/* Starts to load the record of the thread after this one, and its copy of a thread-local. */
void os_threads_prefetch_next(struct os_thread *thread, size_t record_bytes, void *own);

enum { OS_UNLISTED_THREADS = -1 };
/* The system's id; 0 if the thread is not running, and OS_UNLISTED_THREADS for the stand-in. */
int os_thread_id(const struct os_thread *thread);
/* The errno value that kept the threads from being listed, or 0 if they only changed too fast. */
int os_threads_error(void);

void **os_thread_argument(struct os_thread *thread);
void **os_thread_result(struct os_thread *thread);

/* ---- The roots of a thread, which must be the caller or be held still ---- */

/* Where `thread` has the initial-exec variable that is at `own` in the calling thread. */
void *os_thread_variable(struct os_thread *thread, void *own);

struct os_stack {
    const char *low, *high;
};

/* The stack that the thread was born with. The main thread's is mapped only as far as it grew, and
 * its bounds widen if it outgrows them. */
struct os_stack os_thread_stack(const struct os_thread *thread);

/* Visits the thread's thread-locals, key values, argument and result. Returns false if it was
 * `interrupted` by a signal as it rearranged them. */
bool os_thread_visit_locals(struct os_thread *thread, bool interrupted, os_range_fn *visit,
                            void *context);

/* ---- The starts and ends of threads ---- */

/* Whether the list has only the running threads by itself. It must then be told of starts, ends and
 * joins, to keep results; and the collector's threads keep the process alive. */
bool os_threads_need_telling(void);
/* Waits while the lock is held. */
void os_thread_will_be_made(void);
/* The calling thread promises to call os_thread_ends, from a key's destructor. */
void os_thread_begins(void);
/* Returns whether it is the main thread. */
bool os_thread_ends(void);
/* The second takes what the first returned. */
uint64_t os_thread_will_be_joined(void);
void os_thread_was_joined(pthread_t thread, uint64_t known);

/* A thread can set this many pthread keys without a call of malloc. */
#ifdef __GLIBC__
enum { OS_CHEAP_KEYS = 32 };
#else
enum { OS_CHEAP_KEYS = 128 };
#endif

/* The process ends with the last thread that the C library counts. This adds to the count, and
 * returns it. Where the list needs telling there is no such count, and it returns 1. */
unsigned os_count_threads(int more);

/* Calls `run` if cancellation passes the frame that holds `cleanup`. */
struct os_cleanup {
    void *fields[4];
};
void os_cleanup_push(struct os_cleanup *cleanup, void (*run)(void *));
void os_cleanup_pop(struct os_cleanup *cleanup);
/* Bracket a signal handler that may longjmp past `cleanup`. */
void os_cleanup_set_aside(struct os_cleanup *cleanup, struct os_cleanup *place);
void os_cleanup_put_back(struct os_cleanup *place);

#endif
