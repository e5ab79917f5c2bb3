/* The lock nests: Boehm's does nothing in a program with one thread, so such a program may. */
#include "lock.h"

enum { TRIES = 1000 };

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local volatile unsigned depth;

static __attribute__((constructor)) void prepare_for_fork(void)
{
    pthread_atfork(GC_alloc_lock, GC_alloc_unlock, GC_alloc_unlock);
}

void GC_alloc_lock(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&mutex);
}

void GC_alloc_unlock(void)
{
    if (depth == 1)
        pthread_mutex_unlock(&mutex);
    depth--;
}

bool lock_is_ours(void)
{
    return depth;
}

bool lock_try(void)
{
    for (unsigned tries = 0; tries < TRIES; tries++)
        if (depth || pthread_mutex_trylock(&mutex) == 0) {
            depth++;
            return true;
        }
    return false;
}

void *GC_call_with_alloc_lock(GC_fn_type run, void *argument)
{
    GC_alloc_lock();
    void *result = run(argument);
    GC_alloc_unlock();
    return result;
}
