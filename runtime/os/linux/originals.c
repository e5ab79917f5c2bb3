/* Finds the C library's own definition of a function that Mayfly stands in front of. */
#include "os/modules.h"

#include <dlfcn.h>
#include <errno.h>

#ifdef __GLIBC__
#include <gnu/lib-names.h>
#endif

#ifdef MAYFLY_STATIC
/* The linker has found all that there are. */
static void *find(const char *name)
{
    (void)name;
    return NULL;
}
#else
static void *find(const char *name)
{
    void *address = NULL;
#ifdef __GLIBC__
    /* Before glibc 2.36, dlsym gave the oldest version of the condition variable's calls. */
    if (__builtin_strncmp(name, "pthread_cond_", 13) == 0)
        address = dlvsym(RTLD_NEXT, name, "GLIBC_2.3.2");
    const char *library = LIBC_SO;
#else
    const char *library = "libc.so";
#endif
    if (!address)
        address = dlsym(RTLD_NEXT, name);
    if (address)
        return address;
    /* In a library that is searched after the C library, and binds its own calls to these. */
    void *libc = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    if (!libc)
        os_die("libmayfly.a needs a shared C library. With -static, take the flags from "
               "`pkg-config --libs mayfly-static`, or CMake's target Mayfly::fully_static");
    address = dlsym(libc, name);
    dlerror();
    return address;
}
#endif

void *os_find_original(const char *name)
{
    int error = errno;
    void *address = find(name);
    errno = error;
    return address;
}
