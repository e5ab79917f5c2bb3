/* Time, waiting, messages and the collector's own threads. All calls but those that spawn are safe
 * in a signal handler, and leave errno alone. */
#ifndef MAYFLY_OS_SYSTEM_H
#define MAYFLY_OS_SYSTEM_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MICROSECOND UINT64_C(1000)
#define MILLISECOND UINT64_C(1000000)
#define SECOND UINT64_C(1000000000)
#define FOREVER UINT64_MAX

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

/* Receives a piece of memory, [start, end). */
typedef void os_range_fn(const char *start, const char *end, void *context);

/* Nanoseconds. */
uint64_t os_now(void);
uint64_t os_process_cpu_time(void);
uint64_t os_cpu_time_of(int thread_id); /* 0 if there is no such thread */
uint64_t os_thread_cpu_time(void);      /* a system call, unlike os_now */

/* Whether the calling thread is under a seccomp filter. A filter may kill the process for a call
 * that it does not list, and cannot be asked which those are, so optional calls are then left out.
 * A program may add one at any time. */
bool os_calls_are_filtered(void);

/* Sleeps while *word == expected, for at most `timeout`. It may return early. */
void os_wait(_Atomic uint32_t *word, uint32_t expected, uint64_t timeout);
void os_wake(_Atomic uint32_t *word, unsigned waiters);
void os_sleep(uint64_t duration);
void os_yield(void);
/* For each turn of a loop that waits for another thread. It ends up sleeping, since a real-time
 * thread yields to none of lower priority. */
void os_back_off(unsigned tries);

/* For a mutex that is held briefly: it spins before it sleeps, where the C library can. */
#ifdef PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#define OS_BRIEF_MUTEX PTHREAD_ADAPTIVE_MUTEX_INITIALIZER_NP
#else
#define OS_BRIEF_MUTEX PTHREAD_MUTEX_INITIALIZER
#endif

/* Takes a lock that is held briefly, and sleeps only as a last resort: a thread that is woken is
 * apt to be put on its waker's core. */
void os_lock_awake(pthread_mutex_t *mutex);

/* Like pthread_once, but the child of a fork starts over if its parent had not finished, and a call
 * from inside `run` ends the program with a message. Zero is the start. */
struct os_once {
    _Atomic uint32_t state;
    _Atomic pthread_t runner;
};
void os_once(struct os_once *once, void (*run)(void));

int os_current_core(void);
/* Confines the calling thread to the process's other cores, if it has any. Returns false if threads
 * may not be moved at all. */
bool os_avoid_cores(const int *cores, size_t count);

/* Shared structures have a part for each shard, and a thread turns to its own first: moving a cache
 * line between cores can take hundreds of cycles. A thread's shard is that of the core on which
 * os_current_core last found it, so it may change at any call that collects or pays. */
enum { SHARDS = 64 };
unsigned os_shard(void);
/* No thread has ever had a shard of this number or above. At least 1. */
unsigned os_shards(void);

/* For an errno value. Unlike strerror, it takes no lock. */
const char *os_error_text(int error);

/* Writes "mayfly: ", the text and a newline to stderr, in one piece. */
__attribute__((format(printf, 1, 2))) void os_say(const char *format, ...);
/* The same, and then aborts. */
__attribute__((format(printf, 1, 2), noreturn)) void os_die(const char *format, ...);

/* Starts a detached thread that takes none of the program's signals. */
bool os_spawn(void *(*run)(void *), void *argument, size_t stack_bytes);
/* The same for one that never ends, and so must not keep the process alive. */
bool os_spawn_for_ever(void *(*run)(void *), void *argument);
/* Names the calling thread, and keeps it from pre-empting others when it wakes. */
void os_become_background(const char *name);
/* For a thread from os_spawn_for_ever that is about to end after all. */
void os_leave_background(void);

#endif
