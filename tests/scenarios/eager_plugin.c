/* A plugin whose constructor waits for a thread that starts the collector. dlopen holds the
 * loader's lock all the while. */
#include <mayfly.h>

#include <pthread.h>

int run_scenario(const char *name);

static void *object;

static void *allocate(void *unused)
{
    object = mf_alloc(16);
    mf_collect();
    return unused;
}

__attribute__((constructor)) static void start(void)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, allocate, NULL) == 0)
        pthread_join(thread, NULL);
}

int run_scenario(const char *name)
{
    (void)name;
    return !mf_base(object);
}
