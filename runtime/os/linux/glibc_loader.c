/* An extra: borrows the recursive lock that glibc's dl_iterate_phdr takes, so that the collector
 * can try it without waiting, and mend it after a fork. */
#include "os/cpu.h"
#include "os/linux/extras.h"
#include "os/linux/libc.h"
#include "os/modules.h"

#include <link.h>
#include <unistd.h>

static pthread_mutex_t *modules_lock; /* NULL while this extra is off */

#ifdef __GLIBC__
struct lock_probe {
    pthread_mutex_t *lock;
    unsigned depth;
};

UNSANITIZED static unsigned own_depth(const pthread_mutex_t *lock)
{
    return lock->__data.__owner == gettid() ? lock->__data.__count : 0;
}

static int is_held_deeper(struct dl_phdr_info *module, size_t size, void *context)
{
    (void)module, (void)size;
    const struct lock_probe *probe = context;
    return own_depth(probe->lock) > probe->depth ? 1 : -1;
}

UNSANITIZED static pthread_mutex_t *find_lock(char *variables, size_t bytes)
{
    for (size_t at = 0; variables && at + sizeof(pthread_mutex_t) <= bytes; at += sizeof(void *)) {
        pthread_mutex_t *lock = FIELD(pthread_mutex_t, variables, at);
        if (lock->__data.__kind == PTHREAD_MUTEX_RECURSIVE &&
            dl_iterate_phdr(is_held_deeper, &(struct lock_probe){lock, own_depth(lock)}) > 0)
            return lock;
    }
    return NULL;
}
#endif

void glibc_loader_start(void)
{
    if (!extras_are_wanted())
        return;
#if defined(__GLIBC__) && defined(MAYFLY_STATIC)
    modules_lock = find_lock(GLIBC_SYMBOL(_dl_load_write_lock), sizeof(pthread_mutex_t));
#elif defined(__GLIBC__)
    /* The list of threads is the last of the loader's variables. */
    char **loader = GLIBC_SYMBOL(__nptl_rtld_global);
    modules_lock = find_lock(loader ? *loader : NULL,
                             described_offset(GLIBC_SYMBOL(_thread_db_rtld_global__dl_stack_used)));
#endif
}

bool os_modules_try_lock(void)
{
    return !modules_lock || pthread_mutex_trylock(modules_lock) == 0;
}

void os_modules_unlock(void)
{
    if (modules_lock)
        pthread_mutex_unlock(modules_lock);
}

void os_modules_reset_lock(void)
{
    if (!modules_lock)
        return;
    pthread_mutexattr_t recursive;
    pthread_mutexattr_init(&recursive);
    pthread_mutexattr_settype(&recursive, PTHREAD_MUTEX_RECURSIVE);
    pthread_mutex_init(modules_lock, &recursive);
}
