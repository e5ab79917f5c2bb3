/* Measures weak references, finalizers and weak maps, with a thousand and with a million in force.
 * An operation replaces one of their objects at random. And it measures what suspended fibers cost.
 */
#include <stdatomic.h>
#include <stdlib.h>
#include <ucontext.h>

#include "workload.h"

#ifdef WEAK_NEW

enum { REPLACEMENTS = 3000000, STEP_REPLACEMENTS = 16 };

static uint64_t *new_target(uint64_t id)
{
    uint64_t *target = NEW_DATA(32);
    *target = id;
    return target;
}

/* Each operation also reads another reference. */
static void churn_references(struct thread *thread, size_t in_force)
{
    size_t count = live_share(thread, in_force), replacements = work_share(thread, REPLACEMENTS);
    void **targets = NEW_POINTERS(count), **references = NEW_POINTERS(count);
    for (size_t i = 0; i < count + replacements; i++) {
        size_t slot = i < count ? i : random_below(thread, count);
        if (i == count)
            start_timing(thread);
        STORE(&targets[slot], new_target(i));
        STORE(&references[slot], WEAK_NEW(targets[slot]));
        check(thread, *(uint64_t *)WEAK_GET(references[slot / 2]));
        end_operation(thread, i, STEP_REPLACEMENTS);
    }
    stop_timing(thread);
    check(thread, *(uint64_t *)targets[0]);
}

static atomic_size_t finalized;

static void count_finalized(void *object, void *argument)
{
    (void)object;
    (void)argument;
    atomic_fetch_add_explicit(&finalized, 1, memory_order_relaxed);
}

/* The time includes finalizing every replaced object, but for a few that stale words keep alive. */
static void churn_finalizers(struct thread *thread, size_t in_force)
{
    size_t count = live_share(thread, in_force), replacements = work_share(thread, REPLACEMENTS);
    void **targets = NEW_POINTERS(count);
    for (size_t i = 0; i < count + replacements; i++) {
        size_t slot = i < count ? i : random_below(thread, count);
        if (i == count)
            start_timing(thread);
        STORE(&targets[slot], new_target(i));
        ON_FINALIZE(targets[slot], count_finalized, NULL);
        end_operation(thread, i, STEP_REPLACEMENTS);
    }
    COLLECT();
    AWAIT_FINALIZERS();
    stop_timing(thread);
    size_t dead = replacements * thread->count;
    check(thread, finalized <= dead && finalized + 100 + dead / 100 >= dead);
    meet();
    check(thread, *(uint64_t *)targets[0]);
}

static void run_few_references(struct thread *thread)
{
    churn_references(thread, 1000);
}

static void run_many_references(struct thread *thread)
{
    churn_references(thread, 1000000);
}

static void run_few_finalizers(struct thread *thread)
{
    churn_finalizers(thread, 1000);
}

static void run_many_finalizers(struct thread *thread)
{
    churn_finalizers(thread, 1000000);
}

#endif

#ifdef PEER_IS_MAYFLY

/* Each value points to its key. An operation also looks another key up. */
static void churn_map(struct thread *thread, size_t in_force)
{
    size_t count = live_share(thread, in_force), replacements = work_share(thread, REPLACEMENTS);
    void **keys = NEW_POINTERS(count);
    struct mf_weak_map *map = mf_weak_map_new();
    for (size_t i = 0; i < count + replacements; i++) {
        size_t slot = i < count ? i : random_below(thread, count);
        if (i == count)
            start_timing(thread);
        void **value = NEW_POINTERS(1);
        STORE(value, STORE(&keys[slot], new_target(i)));
        mf_weak_map_put(map, *value, value);
        check(thread, **(uint64_t **)mf_weak_map_get(map, keys[slot / 2]));
        end_operation(thread, i, STEP_REPLACEMENTS);
    }
    stop_timing(thread);
}

static void run_small_map(struct thread *thread)
{
    churn_map(thread, 1000);
}

static void run_big_map(struct thread *thread)
{
    churn_map(thread, 1000000);
}

enum { STACK_BYTES = 32 * 1024, ALLOCATIONS = 100000000, STEP_ALLOCATIONS = 512 };

struct fiber {
    ucontext_t context, *resumer;
    uint64_t id;
};
static _Thread_local struct fiber *starting;

static void hold_target(void)
{
    struct fiber *fiber = starting;
    const uint64_t *target = new_target(fiber->id);
    swapcontext(&fiber->context, fiber->resumer);
    fiber->id = *target;
}

__attribute__((noinline)) static void start_fiber(struct fiber *fiber, char *stack)
{
    getcontext(&fiber->context);
    fiber->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = STACK_BYTES};
    fiber->context.uc_link = fiber->resumer;
    makecontext(&fiber->context, hold_target, 0);
    starting = fiber;
    swapcontext(fiber->resumer, &fiber->context);
}

/* An operation allocates an object that dies young, beside fibers that stay suspended. */
static void allocate_beside_fibers(struct thread *thread, size_t suspended)
{
    size_t count = live_share(thread, suspended), allocations = work_share(thread, ALLOCATIONS);
    struct fiber *fibers = calloc(count, sizeof *fibers);
    char *stacks = malloc(count * STACK_BYTES);
    ucontext_t own;
    for (size_t i = 0; i < count; i++) {
        fibers[i] = (struct fiber){.resumer = &own, .id = i};
        start_fiber(&fibers[i], stacks + i * STACK_BYTES);
    }
    COLLECT();
    start_timing(thread);
    for (size_t i = 0; i < allocations; i++) {
        mf_keep_alive(new_target(i));
        end_operation(thread, i, STEP_ALLOCATIONS);
    }
    stop_timing(thread);
    for (size_t i = 0; i < count; i++) {
        swapcontext(&own, &fibers[i].context);
        check(thread, fibers[i].id);
    }
    free(stacks);
    free(fibers);
}

static void run_one_fiber(struct thread *thread)
{
    allocate_beside_fibers(thread, 1);
}

static void run_many_fibers(struct thread *thread)
{
    allocate_beside_fibers(thread, 100000);
}

#endif

const struct workload weak_probes[] = {
#ifdef WEAK_NEW
    {"weak", "references-1k", run_few_references, ANY_THREADS},
    {"weak", "references-1m", run_many_references, ANY_THREADS},
    {"weak", "finalizers-1k", run_few_finalizers, ANY_THREADS},
    {"weak", "finalizers-1m", run_many_finalizers, ANY_THREADS},
#endif
#ifdef PEER_IS_MAYFLY
    {"weak", "weak-map-1k", run_small_map, ANY_THREADS},
    {"weak", "weak-map-1m", run_big_map, ANY_THREADS},
    {"weak", "fibers-1", run_one_fiber, ANY_THREADS},
    {"weak", "fibers-100k", run_many_fibers, ANY_THREADS},
#endif
    {0},
};
