/* Loads Mayfly late, without glibc's list of threads, on a system that lets no module be changed.
 * Mayfly then cannot see every thread, and must free nothing. */
#include <dlfcn.h>
#include <errno.h>
#include <mayfly.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { OBJECT_BYTES = 1000, MOST_OBJECTS = 100000 };

static bool refuses;

__attribute__((visibility("default"))) int mprotect(void *start, size_t bytes, int protection)
{
    if (!refuses)
        return (int)syscall(SYS_mprotect, start, bytes, protection);
    errno = EACCES;
    return -1;
}

int main(int count, char **arguments)
{
    setenv("MAYFLY_EXTRAS", "0", true);
    setenv("MAYFLY_HEAP_LIMIT", "16m", true);
    refuses = true;
    void *library = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    refuses = false;
    if (!library)
        return EXIT_FAILURE;
    void *(*allocate)(size_t), (*collect)(void), (*read_stats)(struct mf_stats *);
    *(void **)&allocate = dlsym(library, "mf_alloc");
    *(void **)&collect = dlsym(library, "mf_collect");
    *(void **)&read_stats = dlsym(library, "mf_stats");

    size_t made = 0;
    while (made < MOST_OBJECTS && allocate(OBJECT_BYTES))
        made++;
    collect();
    struct mf_stats stats;
    read_stats(&stats);
    printf("%zu objects, %lu cycles\n", made, stats.cycles);
    return made && made < MOST_OBJECTS && !stats.cycles ? EXIT_SUCCESS : EXIT_FAILURE;
}
