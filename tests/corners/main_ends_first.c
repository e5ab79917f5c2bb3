/* Cycles go on after the main thread has ended, and the process ends with its last thread. From
 * glibc 2.43 the main thread's descriptor keeps its id for ever. */
#include <mayfly.h>

#include <pthread.h>
#include <stdlib.h>

static void *collect(void *unused)
{
    for (int i = 0; i < 100; i++)
        mf_collect();
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (!mf_alloc(1) || pthread_create(&thread, NULL, collect, NULL))
        return EXIT_FAILURE;
    pthread_detach(thread);
    pthread_exit(NULL);
}
