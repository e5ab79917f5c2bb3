/* A program that loads Boehm's library by a path, or as libgc.so, gets this one instead. Otherwise
 * there would be two collectors, each blind to the other's objects and calling its functions. */
#include <dlfcn.h>
#include <fnmatch.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <string.h>

typedef void *opener(const char *path, int flags);

static bool names_boehm(const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    return strcmp(name, "libgc.so") == 0 || fnmatch("libgc.so.1.*", name, 0) == 0 ||
           strcmp(name, "libgc.so.1") == 0;
}

/* libc may come before this library, and then only GC_dlopen gets here. */
static opener *libc_dlopen(void)
{
    static opener *_Atomic found;
    if (!found) {
        opener *next = (opener *)dlsym(RTLD_NEXT, "dlopen");
        found = next ? next : (opener *)dlsym(RTLD_DEFAULT, "dlopen");
    }
    return found;
}

/* This must end in a jump, not a call: libc takes the search path from the caller's address. */
__attribute__((visibility("default"))) void *dlopen(const char *path, int flags)
{
    return libc_dlopen()(path && names_boehm(path) ? "libgc.so.1" : path, flags);
}
