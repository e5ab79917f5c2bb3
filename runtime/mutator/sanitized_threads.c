/* Starts a thread for a program built with a sanitizer, which would otherwise keep the thread's
 * argument where no root scan looks. <mayfly.h> sends such a program's pthread_create here. */
#include <mayfly.h>

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>

typedef int create_fn(pthread_t *, const pthread_attr_t *, void *(*)(void *), void *);

/* By this name it is the real one even if this file is built with a sanitizer. */
create_fn create_thread __asm__("pthread_create");
MF_API create_fn mf_pthread_create_;

struct launch {
    void *(*run)(void *);
    void *argument;
};

static void discard(struct launch *launch)
{
    mf_remove_roots(launch);
    free(launch);
}

static void *run_launched(void *record)
{
    struct launch launch = *(struct launch *)record;
    discard(record);
    void *result = launch.run(launch.argument);
    /* As the thread's descriptor does without a sanitizer. */
    mf_keep_alive(launch.argument);
    return result;
}

int mf_pthread_create_(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                       void *argument)
{
    if (!mf_base(argument))
        return create_thread(thread, attributes, run, argument);
    struct launch *launch = malloc(sizeof *launch);
    if (!launch)
        return EAGAIN;
    *launch = (struct launch){run, argument};
    mf_add_roots(launch, sizeof *launch);
    mf_keep_alive(argument);
    int error = create_thread(thread, attributes, run_launched, launch);
    if (error)
        discard(launch);
    return error;
}
