/* Finds the functions that the interposers stand in front of. */
#include "threads/interpose.h"

#include <dlfcn.h>
#include <errno.h>
#include <gnu/lib-names.h>

word_function *interpose_find(struct original *original)
{
    int error = errno;
    /* Before glibc 2.36, dlsym gave the oldest version of the condition variable's calls. */
    bool condition = __builtin_strncmp(original->name, "pthread_cond_", 13) == 0;
    void *address = dlsym(RTLD_NEXT, original->name);
    void *newer = condition ? dlvsym(RTLD_NEXT, original->name, "GLIBC_2.3.2") : NULL;
    /* In a library that is searched after the C library, and binds its own calls to these. */
    if (!address)
        address = dlsym(dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD), original->name);
    if (!address || (condition && !newer))
        dlerror();
    word_function *function;
    *(void **)&function = newer ? newer : address;
    atomic_store_explicit(&original->function, function, memory_order_relaxed);
    errno = error;
    return function;
}
