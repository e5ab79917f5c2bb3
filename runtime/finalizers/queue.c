/* Finalizers run one at a time, in the order in which they were queued, so two counts say which
 * have run. The thread is made when there is work and ends when it has had none for a while: it
 * never keeps a process alive for long, and a fork needs to restart nothing. */
#include "finalizers/queue.h"

#include "os/assert.h"
#include "os/memory.h"
#include "os/sanitizers.h"
#include "os/wipe.h"
#include "threads/cores.h"
#include "threads/thread.h"

#include <pthread.h>
#include <stdlib.h>

#define LINGER (100 * MILLISECOND)
#define STACK_BYTES (8 * MIB)
#define PAUSE (100 * MICROSECOND)

/* A finalizer that has not ended by now may be waiting for a lock that the waiting thread holds. */
#define PATIENCE (50 * MILLISECOND)
/* A backlog that keeps this much alive, left over from earlier cycles, slows the program down. */
#define LONGEST_BACKLOG (4 * MIB)
/* The thread may lose its core for milliseconds. Until it is this far behind its pace, in
 * bytes or in calls, a thread that registers a finalizer only pauses for it. */
#define TOLERATED_LAG MIB
enum { TOLERATED_CALLS = 256 };

enum { BATCH_CALLS = 510, MOST_SPARE_BATCHES = 512, CALLS_PER_REGISTRATION = 2 };

struct call {
    void *object, *arg;
    mf_finalizer_fn *run;
};

/* A call stays here, as a root, until it has run. */
struct batch {
    struct batch *next;
    size_t count;
    size_t begun; /* the runner's */
    struct call calls[BATCH_CALLS];
};

struct batches {
    struct batch *first, *last;
};

/* Guarded by the cycle lock. */
static struct batches found;
static size_t found_count;
static size_t unweighed;      /* the calls that the last cycle published */
static size_t bytes_per_call; /* what one keeps alive, lately */
static uint64_t finished_when_asked;

static struct {
    pthread_mutex_t lock; /* guards the next six */
    struct batches batches;
    struct batch *unshaded;
    struct batch *spares; /* kept since mapping a batch takes longer than running it */
    size_t spare_count;
    bool thread_exists;
    struct os_thread *_Atomic runner;
    _Atomic uint32_t news; /* changes when calls are published and when a batch ends */
    _Atomic uint32_t listeners;
    _Atomic bool for_program;
    _Atomic bool refused; /* the last try to make the thread failed */
    _Atomic uint64_t total;
    _Atomic uint64_t pace_until; /* of `finished`; 0 unless the thread lags */
    _Atomic uint64_t pace_next;  /* of `finished`: what the next registration waits for */
    _Atomic uint64_t pace_slack; /* the calls by which it may lag behind that */
    _Alignas(CACHE_LINE) _Atomic uint64_t finished;
} queue = {.lock = OS_BRIEF_MUTEX};

void finalizer_queue_lock(void)
{
    thread_lock(&queue.lock);
}

void finalizer_queue_unlock(void)
{
    thread_unlock(&queue.lock);
}

uint64_t finalizer_queue_total(void)
{
    return atomic_load(&queue.total);
}

uint64_t finalizer_queue_finished(void)
{
    return atomic_load(&queue.finished);
}

bool finalizer_queue_any(void)
{
    return finalizer_queue_finished() < finalizer_queue_total();
}

bool finalizer_queue_has_thread(void)
{
    return !atomic_load(&queue.for_program);
}

void finalizer_queue_keep_for_program(void)
{
    atomic_store(&queue.for_program, true);
}

static void append(struct batches *list, struct batches more)
{
    *(list->first ? &list->last->next : &list->first) = more.first;
    list->last = more.last;
}

/* With the lock held. */
static bool is_sound(void)
{
    for (const struct batch *batch = queue.batches.first; batch; batch = batch->next)
        if (batch->count - 1 >= BATCH_CALLS || !batch->next != (batch == queue.batches.last))
            return false;
    size_t spares = 0;
    for (const struct batch *batch = queue.spares; batch; batch = batch->next)
        spares++;
    return spares == queue.spare_count;
}

static struct batch *take_spare(void)
{
    finalizer_queue_lock();
    struct batch *batch = queue.spares;
    if (batch) {
        queue.spares = batch->next;
        queue.spare_count--;
    }
    finalizer_queue_unlock();
    return batch;
}

/* Not from malloc, since a stopped thread may be inside that. */
static struct batch *new_batch(void)
{
    struct batch *batch = take_spare();
    return batch ? batch : os_map(sizeof *batch);
}

bool finalizer_queue_add(void *object, mf_finalizer_fn *run, void *arg)
{
    if (!found.first || found.last->count == BATCH_CALLS) {
        struct batch *batch = new_batch();
        if (!batch)
            return false;
        batch->next = NULL;
        batch->count = batch->begun = 0;
        append(&found, (struct batches){batch, batch});
    }
    found.last->calls[found.last->count++] = (struct call){object, arg, run};
    found_count++;
    return true;
}

static void announce(void)
{
    atomic_fetch_add(&queue.news, 1);
    if (atomic_load(&queue.listeners))
        os_wake(&queue.news, UINT32_MAX);
}

static NOINLINE void await_news(uint32_t seen, uint64_t timeout)
{
    atomic_fetch_add(&queue.listeners, 1);
    SAVE_REGISTERS();
    thread_park();
    os_wait(&queue.news, seen, timeout);
    thread_unpark();
    atomic_fetch_sub(&queue.listeners, 1);
}

/* Frees the first batch if the caller has run all of it, and returns the one to run now. */
static struct batch *next_batch(void)
{
    finalizer_queue_lock();
    struct batch *spent = queue.batches.first;
    if (spent && spent->begun < spent->count)
        spent = NULL;
    if (spent) {
        queue.batches.first = spent->next;
        if (queue.unshaded == spent)
            queue.unshaded = spent->next;
    }
    if (spent && queue.spare_count < MOST_SPARE_BATCHES) {
        spent->next = queue.spares;
        queue.spares = spent;
        queue.spare_count++;
        spent = NULL;
    }
    struct batch *batch = queue.batches.first;
    finalizer_queue_unlock();
    os_unmap(spent, sizeof *spent);
    return batch;
}

UNSANITIZED static void finish_call(void)
{
    struct batch *batch = queue.batches.first;
    batch->calls[batch->begun - 1] = (struct call){0};
    sanitizers_release(&queue.finished);
    uint64_t finished = atomic_load_explicit(&queue.finished, memory_order_relaxed);
    atomic_store_explicit(&queue.finished, finished + 1, memory_order_release);
}

static void stop_running(void)
{
    atomic_store(&queue.runner, NULL);
    announce();
}

/* A finalizer was left by longjmp, or its thread ended. */
static void abandon_call(void *unused)
{
    (void)unused;
    finish_call();
    stop_running();
}

/* The cleanup must be on the real stack. */
__attribute__((no_sanitize("address"))) NOINLINE size_t finalizer_queue_run(void)
{
    struct os_thread *nobody = NULL;
    if (!finalizer_queue_any() ||
        !atomic_compare_exchange_strong(&queue.runner, &nobody, os_thread_self()))
        return 0;
    struct os_cleanup cleanup;
    os_cleanup_push(&cleanup, abandon_call);
    uint64_t before = finalizer_queue_finished();
    uint64_t goal = finalizer_queue_total();
    sanitizers_acquire_all();
    for (struct batch *batch; (batch = next_batch()) && finalizer_queue_finished() < goal;
         announce()) {
        while (batch->begun < batch->count) {
            const struct call *call = &batch->calls[batch->begun++];
            call->run(call->object, call->arg);
            os_wipe_registers();
            finish_call();
        }
    }
    size_t count = finalizer_queue_finished() - before;
    os_cleanup_pop(&cleanup);
    stop_running();
    return count;
}

static bool retire_if_idle(void)
{
    finalizer_queue_lock();
    bool retire = !finalizer_queue_any() || !finalizer_queue_has_thread();
    queue.thread_exists = !retire;
    finalizer_queue_unlock();
    return retire;
}

static void note_thread_exit(void *unused)
{
    (void)unused;
    finalizer_queue_lock();
    queue.thread_exists = false;
    finalizer_queue_unlock();
}

static __thread bool is_finalizer_thread;

static void *run_thread(void *unused)
{
    is_finalizer_thread = true;
    struct os_cleanup cleanup;
    os_cleanup_push(&cleanup, note_thread_exit);
    pthread_setname_np(pthread_self(), "mayfly finalize");
    for (;;) {
        uint32_t seen = atomic_load(&queue.news);
        cores_step_aside(os_now());
        if (finalizer_queue_has_thread() && finalizer_queue_run())
            continue;
        /* What finalizers left on the stack would keep their objects from dying again. */
        os_wipe_stack();
        await_news(seen, LINGER);
        if (atomic_load(&queue.news) == seen && retire_if_idle())
            break;
    }
    os_cleanup_pop(&cleanup);
    for (struct batch *spare; (spare = take_spare());)
        os_unmap(spare, sizeof *spare);
    thread_release_end();
    return unused;
}

/* If the thread cannot be made, the next cycle tries again. */
static bool ensure_thread(void)
{
    finalizer_queue_lock();
    bool missing = !queue.thread_exists;
    queue.thread_exists = true;
    finalizer_queue_unlock();
    bool refused = missing && !os_spawn(run_thread, NULL, STACK_BYTES);
    atomic_store(&queue.refused, refused);
    if (refused)
        note_thread_exit(NULL);
    return !refused;
}

void finalizer_queue_run_if_refused(void)
{
    if (unlikely(atomic_load_explicit(&queue.refused, memory_order_relaxed)) &&
        finalizer_queue_has_thread())
        finalizer_queue_run();
}

void finalizer_queue_weigh(size_t bytes)
{
    if (unweighed)
        bytes_per_call = bytes / unweighed + sizeof(struct call);
    unweighed = 0;
}

static size_t queued_bytes(void)
{
    return (finalizer_queue_total() - finalizer_queue_finished()) * bytes_per_call;
}

size_t finalizer_queue_draining_bytes(void)
{
    uint64_t finished = finalizer_queue_finished();
    bool drains = finalizer_queue_has_thread() && finished != finished_when_asked;
    finished_when_asked = finished;
    return drains ? queued_bytes() : 0;
}

void finalizer_queue_publish(void)
{
    uint64_t earlier = finalizer_queue_total();
    if (found.first) {
        bool lags = finalizer_queue_has_thread() && queued_bytes() > LONGEST_BACKLOG;
        atomic_store(&queue.pace_slack,
                     lags ? MIN(TOLERATED_LAG / bytes_per_call, TOLERATED_CALLS) : 0);
        atomic_store(&queue.pace_next, finalizer_queue_finished());
        atomic_store(&queue.pace_until, lags ? earlier + found_count : 0);
        unweighed = found_count;
        finalizer_queue_lock();
        append(&queue.batches, found);
        ASSERT(is_sound());
        atomic_store(&queue.total, earlier + found_count);
        finalizer_queue_unlock();
        found = (struct batches){0};
        found_count = 0;
        announce();
    }
    if (finalizer_queue_any() && finalizer_queue_has_thread())
        ensure_thread();
}

static bool is_runner(void)
{
    return atomic_load_explicit(&queue.runner, memory_order_relaxed) == os_thread_self();
}

bool finalizer_queue_await(uint64_t patience)
{
    static _Atomic uint64_t stuck_after = UINT64_MAX;
    for (uint64_t goal = finalizer_queue_total(), progress_at = os_now(); !is_runner();) {
        uint32_t seen = atomic_load(&queue.news);
        uint64_t finished = finalizer_queue_finished();
        if (finished >= goal) {
            sanitizers_acquire(&queue.finished);
            return true;
        }
        if (patience != FOREVER && finished == atomic_load(&stuck_after))
            break;
        if ((!finalizer_queue_has_thread() || !ensure_thread()) && patience == FOREVER &&
            finalizer_queue_run())
            continue;
        await_news(seen, MIN(patience, LINGER));
        if (finalizer_queue_finished() != finished)
            progress_at = os_now();
        else if (os_now() - progress_at >= patience)
            atomic_store(&stuck_after, finished);
    }
    return false;
}

/* Returns false if no finalizer ends for PATIENCE. Calls that end make no news, so it polls. */
static bool await_progress(uint64_t finished)
{
    for (uint64_t start = os_now(); finalizer_queue_finished() == finished;) {
        if (os_now() - start > PATIENCE)
            return false;
        await_news(atomic_load(&queue.news), PAUSE);
    }
    return true;
}

/* Waits until all but `slack` of that many have finished, and for one pause at least. After each
 * wait in vain the thread is excused from four times as many, so a lock that it shares with a
 * finalizer costs it little in all. */
static void hold_back(uint64_t goal, uint64_t slack)
{
    struct thread *own = &this_thread;
    uint64_t before = finalizer_queue_finished();
    if (before >= goal || is_runner() || !finalizer_queue_has_thread() ||
        atomic_load(&queue.refused))
        return;
    if (own->excuses_left) {
        own->excuses_left--;
        return;
    }
    slack = own->excused ? 0 : slack;
    if (before + slack >= goal) {
        await_news(atomic_load(&queue.news), PAUSE);
        return;
    }
    goal -= slack;
    for (uint64_t finished; (finished = finalizer_queue_finished()) < goal; own->excused /= 4) {
        if (!await_progress(finished)) {
            own->excuses_left = own->excused = MIN(4 * own->excused + 1, UINT32_MAX);
            return;
        }
    }
    own->excused = 0;
}

void finalizer_queue_catch_up(void)
{
    hold_back(finalizer_queue_total(), 0);
}

void finalizer_queue_pace(void)
{
    uint64_t until = atomic_load_explicit(&queue.pace_until, memory_order_relaxed);
    if (likely(!until))
        return;
    uint64_t goal = atomic_fetch_add(&queue.pace_next, CALLS_PER_REGISTRATION);
    if (finalizer_queue_finished() >= until)
        atomic_store(&queue.pace_until, 0);
    else
        hold_back(MIN(goal, until), atomic_load(&queue.pace_slack));
}

void finalizer_queue_rewind(void)
{
    finalizer_queue_lock();
    queue.unshaded = queue.batches.first;
    finalizer_queue_unlock();
}

static void visit_batch(const struct batch *batch, os_range_fn *visit, void *context)
{
    visit((const char *)batch->calls, (const char *)(batch->calls + batch->count), context);
}

bool finalizer_queue_shade_some(uint64_t deadline)
{
    struct mark_buffer marks = {0};
    bool last;
    do {
        finalizer_queue_lock();
        if (queue.unshaded) {
            visit_batch(queue.unshaded, shade_roots, &marks);
            queue.unshaded = queue.unshaded->next;
        }
        last = !queue.unshaded;
        finalizer_queue_unlock();
    } while (!last && os_now() < deadline);
    mark_buffer_report(&marks);
    return last;
}

void finalizer_queue_visit(os_range_fn *visit, void *context)
{
    for (const struct batch *batch = queue.batches.first; batch; batch = batch->next)
        visit_batch(batch, visit, context);
    for (const struct batch *batch = found.first; batch; batch = batch->next)
        visit_batch(batch, visit, context);
}

/* The call that another thread had begun counts as run. */
void finalizer_queue_forget_after_fork(void)
{
    atomic_store(&queue.listeners, 0);
    queue.thread_exists = is_finalizer_thread;
    if (is_runner())
        return;
    uint64_t waiting = 0;
    for (const struct batch *batch = queue.batches.first; batch; batch = batch->next)
        waiting += batch->count - batch->begun;
    atomic_store(&queue.finished, finalizer_queue_total() - waiting);
    atomic_store(&queue.runner, NULL);
}
