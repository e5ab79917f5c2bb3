/* Finds the functions that the interposers stand in front of. */
#include "threads/interpose.h"

#include "os/modules.h"

#include <errno.h>

/* For a call that is newer than the C library. Programs are ready for this, from an older
 * kernel. */
static long lack_function(long a, long b, long c, long d, long e, long f)
{
    (void)a, (void)b, (void)c, (void)d, (void)e, (void)f;
    errno = ENOSYS;
    return -1;
}

word_function *interpose_find(struct original *original)
{
    word_function *function;
    *(void **)&function = os_find_original(original->name);
    function = function ? function : lack_function;
    atomic_store_explicit(&original->function, function, memory_order_relaxed);
    return function;
}
