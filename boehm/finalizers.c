/* Boehm's finalizers. Its programs may have one thread and no locks, so finalizers run only where
 * such a program expects them: inside its own calls to the collector.
 *
 * The runtime runs its finalizers one at a time, while Boehm's may nest and may run on many
 * threads. So the finalizer that the runtime knows only moves the program's to a queue here. */
#include "finalizers.h"

#include "collection.h"
#include "lock.h"

#include <errno.h>
#include <mayfly/inspect.h>
#include <stdlib.h>
#include <string.h>

/* A finalizer that allocates polls for finalizers itself. At a depth of n of them, only one poll in
 * NESTED_POLLS << n runs more. That bounds the stack, and still recovers from a finalizer that was
 * left by longjmp. */
enum { NESTED_POLLS = 16, DEEPEST = 16 };

struct call {
    GC_finalization_proc run;
    void *data, *object;
};

/* A finalizer that needs more than a relay. It is collected, and a root until its call is
 * queued. */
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

/* ---- What the runtime holds ---- It has room for a function and one word. The first few functions
 * that a program registers each get a relay, so that the word can be the client data. The others
 * need a closure. */

/* clang-format off */
#define EACH_RELAY(X) X(0) X(1) X(2) X(3) X(4) X(5) X(6) X(7) \
                      X(8) X(9) X(10) X(11) X(12) X(13) X(14) X(15)
/* clang-format on */
enum { RELAYS = 16 };

static GC_finalization_proc _Atomic relayed[RELAYS];

#define DEFINE_RELAY(number)                                                                       \
    static void relay_##number(void *object, void *data)                                           \
    {                                                                                              \
        enqueue((struct call){relayed[number], data, object});                                     \
    }
#define NAME_RELAY(number) relay_##number,

EACH_RELAY(DEFINE_RELAY)
static mf_finalizer_fn *const relays[RELAYS] = {EACH_RELAY(NAME_RELAY)};
static mf_finalizer_fn enqueue_closure;

/* NULL if all are taken. */
static mf_finalizer_fn *relay_for(GC_finalization_proc run)
{
    for (size_t i = 0; i < RELAYS; i++) {
        GC_finalization_proc found = relayed[i];
        if (found == run || (!found && atomic_compare_exchange_strong(&relayed[i], &found, run)))
            return relays[i];
    }
    return NULL;
}

/* The call's function is NULL unless it is the program's. */
static struct call unwrap(struct mf_finalizer held, void *object)
{
    const struct closure *closure = held.arg;
    if (held.run == enqueue_closure)
        return (struct call){closure->run, closure->data, object};
    for (size_t i = 0; held.run && i < RELAYS; i++)
        if (held.run == relays[i])
            return (struct call){relayed[i], held.arg, object};
    return (struct call){0};
}

/* Client data is a root, but the runtime makes an exception of data inside the object itself.
 * Returns false if memory runs out. */
static bool wrap(void *object, struct closure wanted, struct mf_finalizer *held)
{
    if (!wanted.run)
        return true;
    bool is_inside = GC_is_heap_ptr(wanted.data) && mf_base(wanted.data) == mf_base(object);
    held->run = wanted.comes_last || is_inside ? NULL : relay_for(wanted.run);
    held->arg = wanted.data;
    if (held->run)
        return true;
    struct closure *closure = held->arg = mf_alloc(sizeof *closure);
    if (closure)
        *closure = wanted;
    held->run = enqueue_closure;
    return closure;
}

/* Finalizers that reached the object became due along with it, and keep it until they have run. */
static void enqueue_closure(void *object, void *argument)
{
    struct mf_finalizer held = {enqueue_closure, argument, MF_ORDERED};
    struct closure *closure = argument;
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
    if (GC_get_find_leak() || !wrap(object, wanted, &held))
        return;
    if (wanted.run)
        count_registration();
    if (mf_swap_finalizer(object, &held, &old) && errno == ENOMEM)
        return;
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

void finalizers_cancel(void *object)
{
    mf_on_finalize(object, NULL, NULL);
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
        struct call call = unwrap(old, census.live.at[i]);
        if (call.run)
            enqueue(call);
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
