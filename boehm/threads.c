/* Boehm's calls about threads and their stacks. */
#include "threads.h"

#include "lock.h"

#include <errno.h>

char *GC_stackbottom;

static struct thread *first;
static _Thread_local struct thread self;
static pthread_key_t exit_key;

struct thread *threads_first(void)
{
    return first;
}

struct thread *threads_self(void)
{
    return &self;
}

static void link_self(void)
{
    self.next = first;
    self.previous = &first;
    if (first)
        first->previous = &self.next;
    first = &self;
}

static void enrol(char **stack_end)
{
    pthread_setspecific(exit_key, &self);
    GC_alloc_lock();
    self.id = pthread_self();
    self.stack_end = stack_end;
    sem_init(&self.resumed, 0, 0);
    link_self();
    GC_alloc_unlock();
    mf_set_stack_end_(stack_end);
}

int GC_thread_is_registered(void)
{
    GC_init();
    return self.stack_end != NULL;
}

int GC_register_my_thread(const struct GC_stack_base *base)
{
    if (GC_thread_is_registered())
        return GC_DUPLICATE;
    self.own_stack_end = base->mem_base;
    enrol(&self.own_stack_end);
    return GC_SUCCESS;
}

int GC_unregister_my_thread(void)
{
    if (!self.stack_end)
        return GC_SUCCESS;
    mf_set_stack_end_(NULL);
    GC_alloc_lock();
    *self.previous = self.next;
    if (self.next)
        self.next->previous = self.previous;
    self.stack_end = NULL;
    GC_alloc_unlock();
    return GC_SUCCESS;
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    GC_unregister_my_thread();
}

static void forget_other_threads(void)
{
    first = NULL;
    if (self.stack_end)
        link_self();
}

void threads_start(void)
{
    if (pthread_key_create(&exit_key, on_thread_exit))
        die("cannot start: the program has used up all pthread keys");
    pthread_atfork(NULL, NULL, forget_other_threads);
    struct GC_stack_base base = {__builtin_frame_address(0)};
    if (!GC_stackbottom) {
        GC_get_stack_base(&base);
        GC_stackbottom = base.mem_base;
    }
    enrol(&GC_stackbottom);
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

static char **own_stack_end(void)
{
    struct GC_stack_base base = {__builtin_frame_address(0)};
    if (!GC_thread_is_registered()) {
        GC_get_stack_base(&base);
        GC_register_my_thread(&base);
    }
    return self.stack_end;
}

/* A thread's handle is the place where the end of its stack is kept. */
void *GC_get_my_stackbottom(struct GC_stack_base *base)
{
    char **end = own_stack_end();
    base->mem_base = GET(*end);
    return end;
}

void GC_set_stackbottom(void *handle, const struct GC_stack_base *base)
{
    char **end = handle ? handle : GC_is_init_called() ? own_stack_end() : &GC_stackbottom;
    SET(*end, (char *)base->mem_base);
}

/* On the stack of the thread that makes another, which waits until that one is registered. */
struct launch {
    void *(*run)(void *);
    void *argument;
    sem_t registered;
};

static void *run_thread(void *given)
{
    struct launch *launch = given;
    void *(*run)(void *) = launch->run;
    void *argument = launch->argument;
    GC_register_my_thread(&(struct GC_stack_base){__builtin_frame_address(0)});
    mf_keep_alive(argument);
    sem_post(&launch->registered);
    return run(argument);
}

int GC_pthread_create(pthread_t *thread, const pthread_attr_t *attributes, void *(*run)(void *),
                      void *argument)
{
    struct launch launch = {.run = run, .argument = argument};
    GC_init();
    sem_init(&launch.registered, 0, 0);
    int error = pthread_create(thread, attributes, run_thread, &launch);
    if (!error)
        threads_await(&launch.registered);
    return error;
}

/* No call of the library's is a cancellation point. */
void threads_await(sem_t *semaphore)
{
    int error = errno, cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    while (sem_wait(semaphore))
        continue;
    pthread_setcancelstate(cancellation, NULL);
    errno = error;
}

int GC_pthread_join(pthread_t thread, void **result)
{
    return pthread_join(thread, result);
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

void *GC_dlopen(const char *path, int mode)
{
    return dlopen(path, mode);
}
