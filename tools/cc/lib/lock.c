/* The lock behind GC_call_with_alloc_lock. */
#include "lock.h"

#include <gc/gc.h>
#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static _Thread_local unsigned depth;

/* Another thread that held it is not in the child. */
static void reset_in_child(void)
{
    if (!depth)
        pthread_mutex_init(&lock, NULL);
}

static __attribute__((constructor)) void prepare_for_fork(void)
{
    pthread_atfork(NULL, NULL, reset_in_child);
}

void mf_cc_lock(void)
{
    if (depth++ == 0)
        pthread_mutex_lock(&lock);
}

void mf_cc_unlock(void)
{
    if (--depth == 0)
        pthread_mutex_unlock(&lock);
}

bool mf_cc_try_lock(void)
{
    if (pthread_mutex_trylock(&lock))
        return false;
    depth++;
    return true;
}

bool mf_cc_holds_lock(void)
{
    return depth > 0;
}

void *GC_call_with_alloc_lock(GC_fn_type run, void *argument)
{
    mf_cc_lock();
    void *result = run(argument);
    mf_cc_unlock();
    return result;
}
