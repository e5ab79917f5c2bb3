/* Measures weak references and finalizers, with a thousand and with a million in force. An
 * operation replaces one of their objects at random. */
#include <stdatomic.h>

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
        ON_FINALIZE(targets[slot], count_finalized);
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

const struct workload weak_probes[] = {
#ifdef WEAK_NEW
    {"weak", "references-1k", run_few_references, ANY_THREADS},
    {"weak", "references-1m", run_many_references, ANY_THREADS},
    {"weak", "finalizers-1k", run_few_finalizers, ANY_THREADS},
    {"weak", "finalizers-1m", run_many_finalizers, ANY_THREADS},
#endif
    {0},
};
