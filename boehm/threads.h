/* The threads that the program has registered. The runtime finds all threads by itself; this list
 * is for the calls that name a thread, or act on all of them. */
#ifndef MAYFLY_BOEHM_THREADS_H
#define MAYFLY_BOEHM_THREADS_H

#include "common.h"

#include <semaphore.h>

enum thread_state { UNREGISTERED, REGISTERED, ENDED /* and perhaps not yet joined */ };

/* Guarded by the allocation lock. A record is never freed; the next thread with its id reuses
 * it. */
struct thread {
    pthread_t id;
    struct thread *next;
    enum thread_state state;
    char **stack_end; /* GC_stackbottom or the next field */
    char *own_stack_end;
    /* These need no lock; see suspend.c. */
    _Atomic unsigned suspenders;
    _Atomic bool is_waiting;
    sem_t resumed;
};

/* Registers the thread that starts the library. */
void threads_start(void);

/* With the lock held: the next registered thread but the caller, or with NULL the first. */
struct thread *threads_next_other(struct thread *thread);
/* With the lock held; NULL if it has no record. */
struct thread *threads_find(pthread_t id);
/* NULL unless the caller is registered. */
struct thread *threads_self(void);

/* sem_wait, through any signals. Safe in a signal handler. */
void threads_await(sem_t *semaphore);

#endif
