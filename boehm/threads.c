/* Boehm's calls about threads and their stacks. */
#include "threads.h"

#include "lock.h"

#include <errno.h>
#include <stdlib.h>

char *GC_stackbottom;

static struct thread *first;
static _Thread_local struct thread *self;
static pthread_key_t exit_key;

struct thread *threads_next_other(struct thread *thread)
{
    thread = thread ? thread->next : first;
    while (thread && (thread == self || thread->state != REGISTERED))
        thread = thread->next;
    return thread;
}

struct thread *threads_find(pthread_t id)
{
    struct thread *thread = first;
    while (thread && !pthread_equal(thread->id, id))
        thread = thread->next;
    return thread;
}

struct thread *threads_self(void)
{
    return self;
}

static struct thread *own_record(void)
{
    struct thread *thread = threads_find(pthread_self());
    if (thread)
        return thread;
    if (!(thread = malloc(sizeof *thread)))
        die("no memory to register a thread");
    *thread = (struct thread){.id = pthread_self(), .next = first};
    return first = thread;
}

/* With NULL, the end of its stack is kept in GC_stackbottom. */
static void enrol(const struct GC_stack_base *base)
{
    GC_alloc_lock();
    self = own_record();
    self->state = REGISTERED;
    self->suspenders = 0;
    self->is_waiting = false;
    self->own_stack_end = base ? base->mem_base : NULL;
    self->stack_end = base ? &self->own_stack_end : &GC_stackbottom;
    sem_init(&self->resumed, 0, 0);
    GC_alloc_unlock();
    pthread_setspecific(exit_key, self);
    mf_set_stack_end_(self->stack_end);
}

static void leave(enum thread_state state)
{
    if (!self)
        return;
    mf_set_stack_end_(NULL);
    GC_alloc_lock();
    self->state = state;
    self = NULL;
    GC_alloc_unlock();
}

int GC_thread_is_registered(void)
{
    GC_init();
    return self != NULL;
}

int GC_register_my_thread(const struct GC_stack_base *base)
{
    if (GC_thread_is_registered())
        return GC_DUPLICATE;
    enrol(base);
    return GC_SUCCESS;
}

int GC_unregister_my_thread(void)
{
    leave(UNREGISTERED);
    return GC_SUCCESS;
}

static void on_thread_exit(void *unused)
{
    (void)unused;
    leave(ENDED);
}

static void forget_other_threads(void)
{
    for (struct thread *thread = NULL; (thread = threads_next_other(thread));)
        thread->state = UNREGISTERED;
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
    enrol(NULL);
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
    return self->stack_end;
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
