/* The heap's bounds, and its lock. */
#include "heap/heap.h"

#include "os/sanitizers.h"

#include <pthread.h>

_Static_assert(sizeof(struct block) == CACHE_LINE, "a block's descriptor is one cache line");

struct heap heap;
_Alignas(CACHE_LINE) struct mf_heap_ mf_the_heap_;

static struct {
    _Alignas(CACHE_LINE) pthread_mutex_t mutex;
} lock = {PTHREAD_MUTEX_INITIALIZER};

void heap_lock(void)
{
    sanitizers_hide(true);
    os_lock_awake(&lock.mutex);
}

void heap_unlock(void)
{
    pthread_mutex_unlock(&lock.mutex);
    sanitizers_hide(false);
}
