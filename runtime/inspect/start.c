/* Starts the tools that the settings ask for, and passes on to them what the collector observes. */
#include <mayfly/inspect.h>

#include "collector/assist.h"
#include "collector/cycle.h"
#include "inspect/births.h"
#include "inspect/dump.h"
#include "inspect/growth.h"
#include "inspect/listener.h"
#include "inspect/samples.h"
#include "inspect/verifier.h"
#include "mutator/start.h"
#include "threads/thread.h"

#include <errno.h>

static bool verifying, listening, logging;

static void observe_cycle(enum cycle_point point)
{
    if (verifying)
        verifier_check(point);
    if (logging && point == CYCLE_BEGINS)
        growth_explain_if_due();
    if (point == SWEEP_BEGINS)
        samples_drop_dead();
}

static void observe_allocation(const void *object, size_t bytes, size_t weight, const void *caller)
{
    size_t offset = (size_t)((const char *)object - heap.base);
    if (verifying)
        births_note(offset, caller);
    if (!weight)
        return;
    struct os_backtrace calls;
    samples_add(object, bytes, weight, caller, &calls);
    if (verifying)
        births_refine(offset, &calls);
    if (listening)
        listener_start();
}

/* With the cycle lock, so that no sweep passes a sample unobserved. The log alone needs no sight of
 * allocations, which would take each of them off the inline path. */
static void start_observing(void)
{
    cycle_observe(observe_cycle);
    if (verifying || atomic_load(&sampling.period))
        atomic_store_explicit(&sampling.observer, observe_allocation, memory_order_release);
}

void runtime_start_tools(const struct mf_options *options, const struct tool_settings *tools)
{
    bool profiling = options->snapshot || tools->profile || tools->period || tools->listen;
    if (!profiling && !options->verify && !options->log)
        return;
    verifying = options->verify;
    logging = options->log;
    listening = tools->listen;
    if (options->snapshot || listening)
        layout_never_share();
    if (options->snapshot)
        dump_at_exit(write_snapshot, "MAYFLY_SNAPSHOT", options->snapshot);
    if (tools->profile)
        dump_at_exit(write_profile, "MAYFLY_PROFILE", tools->profile);
    if (profiling)
        samples_start(tools->period);
    while (!cycle_try_lock())
        os_yield();
    if (verifying)
        verifier_start(tools->watch);
    start_observing();
    cycle_unlock();
    if (listening)
        listener_start();
}

void mf_profile_start(size_t period)
{
    runtime_start();
    thread_enter();
    assist_lock_cycle(false);
    samples_start(period);
    start_observing();
    cycle_unlock();
    thread_leave();
}

int mf_profile(const char *path)
{
    runtime_start();
    if (atomic_load(&sampling.period))
        return dump_to_path(write_profile, path);
    os_say("mf_profile: nothing is sampled; call mf_profile_start first, or set MAYFLY_PROFILE");
    errno = EINVAL;
    return -1;
}

int mf_snapshot(const char *path)
{
    return dump_to_path(write_snapshot, path);
}
