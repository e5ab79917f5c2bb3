/* The threads that the program has registered. The runtime finds all threads by itself; this list
 * is for the calls that name a thread, or act on all of them. */
#ifndef MAYFLY_BOEHM_THREADS_H
#define MAYFLY_BOEHM_THREADS_H

#include "common.h"

#include <semaphore.h>

/* A thread-local. It is guarded by the allocation lock. */
struct thread {
    pthread_t id;
    struct thread *next, **previous;
    char **stack_end; /* GC_stackbottom or the next field; NULL unless it is registered */
    char *own_stack_end;
    unsigned suspenders; /* see suspend.c */
    sem_t resumed;
};

/* Registers the thread that starts the library. */
void threads_start(void);

struct thread *threads_first(void);
struct thread *threads_self(void);

/* sem_wait, through any signals. Safe in a signal handler. */
void threads_await(sem_t *semaphore);

#endif
