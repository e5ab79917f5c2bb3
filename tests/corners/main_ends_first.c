/* Cycles go on after the main thread has ended, and the process ends with its last thread. From
 * glibc 2.43 the main thread's descriptor keeps its id for ever. */
#include <mayfly.h>

#include <pthread.h>
#include <stdlib.h>

static _Atomic bool finished;

/* An exit that comes too early has the same status as the right one. */
static void check_finished(void)
{
    if (!finished)
        _Exit(EXIT_FAILURE);
}

static void *collect(void *unused)
{
    for (int i = 0; i < 100; i++)
        mf_collect();
    finished = true;
    return unused;
}

int main(void)
{
    pthread_t thread;
    if (atexit(check_finished) || !mf_alloc(1) || pthread_create(&thread, NULL, collect, NULL))
        return EXIT_FAILURE;
    pthread_detach(thread);
    pthread_exit(NULL);
}
