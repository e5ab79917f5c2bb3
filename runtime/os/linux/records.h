/* Mayfly's own registry of threads. Whoever first needs a thread's record makes it: the thread, or
 * one that lists it. Records of threads that are gone are swept up and reused. */
#ifndef MAYFLY_OS_LINUX_RECORDS_H
#define MAYFLY_OS_LINUX_RECORDS_H

#include "os/cpu.h"
#include "os/threads.h"

struct record {
    struct record *_Atomic next;
    struct record *next_in_bucket;
    uint64_t number;          /* how many were made before it */
    _Atomic int id;           /* 0 once the thread is known to be gone */
    int last_found_id;        /* by tasks_id; it belongs to whoever holds the list */
    _Atomic bool tells;       /* it will say when it ends, and has not yet */
    _Atomic bool foreign;     /* the C library did not make it, so it holds no roots */
    _Atomic pthread_t handle; /* 0 while only the kernel has told of the thread */
    void *result;             /* written by the thread as it ends */
    _Atomic bool unjoined;    /* its release publishes the result */
    _Alignas(CACHE_LINE) char upper[OS_RECORD_BYTES];
};

static inline struct record *record_around(void *upper)
{
    return (struct record *)((char *)upper - offsetof(struct record, upper));
}

/* Where `thread` has the initial-exec variable that is at `own` in the calling thread. */
static inline void *variable_of(pthread_t thread, void *own)
{
    return (void *)((uintptr_t)thread + (uintptr_t)own - (uintptr_t)pthread_self());
}

void records_start(void);

/* These find or make a record, and return NULL if memory runs out. They are safe in a signal
 * handler, and while other threads are stopped. The first also tells the thread where it is. */
struct record *records_adopt(pthread_t handle, int id);
struct record *records_expect(int id);

/* While the list is held, records are only added to its end. */
bool records_try_hold(void);
void records_release(void);
void records_await_release(void);
struct record *records_first(void);

/* With the list held: drops the records of threads that are known to be gone, and are joined. */
void records_tidy(void);
/* With the list held: whether a result was dropped since the last call. */
bool records_lost_result(void);

/* Asks the kernel, unless the thread would have told. In doubt, it is true. */
bool record_exists(struct record *record);
bool record_is_main(const struct record *record);

#endif
