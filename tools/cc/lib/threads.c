/* Boehm's calls about threads. Mayfly finds threads and their stacks by itself, and never needs to
 * be told that one blocks. */
#define GC_THREADS
#include "libc.h"

#include <gc/gc.h>
#include <unistd.h>

static _Thread_local bool has_registered;

int GC_register_my_thread(const struct GC_stack_base *base)
{
    (void)base;
    bool is_duplicate = has_registered || gettid() == getpid();
    has_registered = true;
    return is_duplicate ? GC_DUPLICATE : GC_SUCCESS;
}

int GC_unregister_my_thread(void)
{
    has_registered = false;
    return GC_SUCCESS;
}

int GC_thread_is_registered(void)
{
    return 1;
}

int GC_get_stack_base(struct GC_stack_base *base)
{
    pthread_attr_t attributes;
    void *lowest;
    size_t bytes;
    if (pthread_getattr_np(pthread_self(), &attributes))
        return GC_UNIMPLEMENTED;
    pthread_attr_getstack(&attributes, &lowest, &bytes);
    pthread_attr_destroy(&attributes);
    base->mem_base = (char *)lowest + bytes;
    return GC_SUCCESS;
}

void *GC_call_with_stack_base(GC_stack_base_func run, void *argument)
{
    struct GC_stack_base base = {__builtin_frame_address(0)};
    return run(&base, argument);
}

void *GC_do_blocking(GC_fn_type run, void *argument)
{
    return run(argument);
}

void *GC_call_with_gc_active(GC_fn_type run, void *argument)
{
    return run(argument);
}

int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                      void *argument)
{
    return pthread_create(thread, attributes, run, argument);
}

int GC_pthread_join(pthread_t thread, void **result)
{
    return mf_cc_pthread_join_(thread, result);
}

int GC_pthread_detach(pthread_t thread)
{
    return pthread_detach(thread);
}

int GC_pthread_cancel(pthread_t thread)
{
    return pthread_cancel(thread);
}

void GC_pthread_exit(void *result)
{
    pthread_exit(result);
}

int GC_pthread_sigmask(int how, const sigset_t *signals, sigset_t *old)
{
    return pthread_sigmask(how, signals, old);
}

void *GC_dlopen(const char *path, int mode)
{
    return dlopen(path, mode);
}
