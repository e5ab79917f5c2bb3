/* Boehm's finalizers. Its programs may have one thread and no locks, so finalizers run only where
 * such a program expects them: inside its own calls to the collector.
 *
 * The runtime runs its finalizers one at a time, while Boehm's may nest and may run on many
 * threads. So the finalizer that the runtime knows only moves the program's to a queue here. */
#include "finalizers.h"

#include "allocation.h"
#include "collection.h"
#include "lock.h"

#include <errno.h>
#include <mayfly/inspect.h>
#include <stdlib.h>
#include <string.h>

/* Inside so many finalizers, one poll in this << depth runs more of them. That bounds the stack,
 * and yet gets over a finalizer that was left by longjmp. */
enum { NESTED_POLLS = 16, DEEPEST = 16 };

struct call {
    GC_finalization_proc run;
    void *data, *object;
};

/* A finalizer with client data. If that is collected, so is the closure, which the runtime then
 * keeps as a root. Otherwise it is from malloc. */
struct closure {
    GC_finalization_proc run;
    void *data;
    /* It must wait until other finalizers that reach its object have had their turn. */
    bool comes_last, has_waited;
};

DEFINE_VARIABLE(int, finalize_on_demand, 0);
DEFINE_VARIABLE(GC_finalizer_notifier_proc, finalizer_notifier, NULL);
DEFINE_SETTING(GC_await_finalize_proc, await_finalize_proc, NULL);

size_t finalizers_registered;
static GC_word notified_in; /* the number of a collection */

/* Guarded by the allocation lock; `count` may be peeked at. */
static struct {
    struct call *calls;
    size_t first, count, room;
} queue;

static _Thread_local struct {
    unsigned depth, polls;
} thread;

/* No spent call is left in memory, where the verifier would warn of it. */
static bool make_room(void)
{
    size_t room = 2 * queue.count + 64;
    struct call *calls = calloc(room, sizeof *calls);
    if (!calls)
        return false;
    for (size_t i = 0; i < queue.count; i++)
        calls[i] = queue.calls[queue.first + i];
    if (queue.calls)
        explicit_bzero(queue.calls, queue.room * sizeof *calls);
    free(queue.calls);
    queue.calls = calls, queue.first = 0, queue.room = room;
    return true;
}

static void enqueue(struct call call)
{
    GC_alloc_lock();
    GC_await_finalize_proc announce = GC_get_await_finalize_proc();
    if (announce)
        announce(call.object);
    bool fits = queue.first + queue.count < queue.room || make_room();
    if (fits) {
        queue.calls[queue.first + queue.count] = call;
        SET(queue.count, queue.count + 1);
    }
    GC_alloc_unlock();
    if (!fits)
        call.run(call.object, call.data);
}

static bool dequeue(struct call *call)
{
    GC_alloc_lock();
    bool found = queue.count;
    if (found) {
        *call = queue.calls[queue.first];
        queue.calls[queue.first++] = (struct call){0};
        SET(queue.count, queue.count - 1);
    }
    GC_alloc_unlock();
    return found;
}

size_t finalizers_waiting(void)
{
    return GET(queue.count);
}

void finalizers_mark(void)
{
    if (queue.count)
        mf_mark_range_(queue.calls + queue.first, queue.calls + queue.first + queue.count);
}

/* ---- What the runtime holds: a function if there is no client data, and else a closure ---- */

static mf_finalizer_fn enqueue_function, enqueue_closure;

static struct closure *closure_of(struct mf_finalizer held)
{
    return held.run == enqueue_closure ? held.arg : NULL;
}

static struct closure *new_closure(const void *data)
{
    if (!GC_is_heap_ptr(data))
        return malloc(sizeof(struct closure));
    void *closure = mf_reuse_(sizeof(struct closure), true);
    return closure ? closure : mf_alloc(sizeof(struct closure));
}

/* Frees any closure. The call's function is NULL unless it is the program's. */
static struct call unwrap(struct mf_finalizer held, void *object)
{
    struct call call = {.object = object};
    struct closure *closure = closure_of(held);
    if (closure) {
        call.run = closure->run, call.data = closure->data;
        (GC_is_heap_ptr(closure) ? GC_free : free)(closure);
    } else if (held.run == enqueue_function) {
        *(void **)&call.run = held.arg;
    }
    return call;
}

/* Returns false if memory runs out. */
static bool wrap(struct closure wanted, struct mf_finalizer *held)
{
    if (!wanted.run || (!wanted.data && !wanted.comes_last)) {
        held->run = wanted.run ? enqueue_function : NULL;
        held->arg = *(void **)&wanted.run;
        return true;
    }
    struct closure *closure = new_closure(wanted.data);
    if (!closure)
        return false;
    *closure = wanted;
    held->run = enqueue_closure;
    held->arg = closure;
    return true;
}

static void enqueue_function(void *object, void *function)
{
    enqueue(unwrap((struct mf_finalizer){.run = enqueue_function, .arg = function}, object));
}

/* Finalizers that reached the object became due along with it, and keep it until they have run. */
static void enqueue_closure(void *object, void *argument)
{
    struct mf_finalizer held = {enqueue_closure, argument, MF_ORDERED};
    struct closure *closure = closure_of(held);
    bool waits = closure->comes_last && !closure->has_waited;
    closure->has_waited = true;
    if (!waits || mf_swap_finalizer(object, &held, NULL))
        enqueue(unwrap(held, object));
}

/* ---- Registering ---- */

static void count_registration(void)
{
    if (!GET(finalizers_registered))
        mf_finalize_on_request();
    /* Threads that race may lose a count, which only delays a notice. */
    SET(finalizers_registered, GET(finalizers_registered) + 1);
}

/* An object that is not collected is no error, and has no finalizer. */
static void enrol(void *object, struct closure wanted, enum mf_finalizer_order order,
                  GC_finalization_proc *old_run, void **old_data)
{
    struct mf_finalizer held = {.order = order}, old;
    if (GC_get_find_leak() || !wrap(wanted, &held))
        return;
    if (wanted.run)
        count_registration();
    if (mf_swap_finalizer(object, &held, &old)) {
        unwrap(held, object);
        if (errno == ENOMEM)
            return;
    }
    struct call replaced = unwrap(old, object);
    if (old_run)
        *old_run = replaced.run;
    if (old_data)
        *old_data = replaced.data;
}

#define DEFINE_REGISTRAR(name, order, last)                                                        \
    void GC_##name(void *object, GC_finalization_proc run, void *data,                             \
                   GC_finalization_proc *old_run, void **old_data)                                 \
    {                                                                                              \
        enrol(object, (struct closure){run, data, last, false}, order, old_run, old_data);         \
    }                                                                                              \
    ALIAS(GC_debug_##name, GC_##name)

DEFINE_REGISTRAR(register_finalizer, MF_ORDERED, false);
DEFINE_REGISTRAR(register_finalizer_ignore_self, MF_ORDERED_IGNORE_SELF, false);
DEFINE_REGISTRAR(register_finalizer_no_order, MF_UNORDERED, false);
DEFINE_REGISTRAR(register_finalizer_unreachable, MF_ORDERED, true);

static struct call take_finalizer(void *object)
{
    struct mf_finalizer old;
    mf_swap_finalizer(object, &(struct mf_finalizer){0}, &old);
    return unwrap(old, object);
}

void finalizers_cancel(void *object)
{
    take_finalizer(object);
}

bool finalizers_watch(void *object, struct mf_finalizer finalizer)
{
    count_registration();
    return mf_swap_finalizer(object, &finalizer, NULL) == 0 || errno != ENOMEM;
}

/* ---- Running ---- */

int GC_should_invoke_finalizers(void)
{
    if (GET(finalizers_registered) && mf_finalizers_due())
        mf_run_finalizers();
    return finalizers_waiting() != 0;
}

int GC_invoke_finalizers(void)
{
    int count = 0;
    GC_should_invoke_finalizers();
    /* A finalizer that allocates may make more of them due, for ever. */
    for (size_t due = finalizers_waiting(); (size_t)count < due; count++) {
        struct call call;
        if (!dequeue(&call))
            break;
        call.run(call.object, call.data);
    }
    return count;
}

static NOINLINE void run_unless_deep(void)
{
    unsigned depth = thread.depth;
    if (depth && ++thread.polls < (unsigned)NESTED_POLLS << depth)
        return;
    thread.polls = 0;
    thread.depth = MIN(depth + 1, DEEPEST);
    GC_invoke_finalizers();
    thread.depth = depth && finalizers_waiting() ? depth : 0;
}

void finalizers_run_or_notify(void)
{
    if (likely(!GC_should_invoke_finalizers()))
        return;
    if (!GC_get_finalize_on_demand()) {
        run_unless_deep();
        return;
    }
    GC_word collection = GC_get_gc_no();
    GC_finalizer_notifier_proc notify = GC_get_finalizer_notifier();
    if (notify && GET(notified_in) != collection &&
        __atomic_exchange_n(&notified_in, collection, __ATOMIC_RELAXED) != collection)
        notify();
}

/* No cycle may free an object of the census meanwhile. */
static void enqueue_all(void)
{
    struct mf_census census;
    collection_run_quietly();
    mf_disable();
    if (mf_census_take(&census, MF_ROOTS_PINNED))
        GC_abort_on_oom();
    for (size_t i = 0; i < census.live.count; i++) {
        struct mf_finalizer old;
        mf_swap_finalizer(census.live.at[i], &(struct mf_finalizer){0}, &old);
        if (old.run == enqueue_function || old.run == enqueue_closure)
            enqueue(unwrap(old, census.live.at[i]));
        else if (old.run)
            mf_swap_finalizer(census.live.at[i], &old, NULL);
    }
    mf_census_free(&census);
    mf_enable();
}

void GC_finalize_all(void)
{
    size_t registered;
    do {
        registered = GET(finalizers_registered);
        enqueue_all();
        while (GC_invoke_finalizers())
            continue;
    } while (registered != GET(finalizers_registered));
}
