/* The calls with which a program steers the collector while it runs. */
#include "collector/assist.h"
#include "collector/coordinator.h"
#include "collector/cycle.h"
#include "collector/schedule.h"
#include "finalizers/queue.h"
#include "heap/default_limit.h"
#include "mutator/settings.h"
#include "mutator/start.h"
#include "threads/thread.h"

#include <errno.h>

void mf_collect(void)
{
    runtime_start();
    thread_enter();
    assist_full_cycle(false);
    thread_leave();
    finalizer_queue_run_if_refused();
}

static void enter_between_cycles(void)
{
    runtime_start();
    thread_enter();
    assist_lock_cycle(true);
}

static void leave_between_cycles(void)
{
    cycle_unlock();
    thread_leave();
}

void mf_disable(void)
{
    runtime_start();
    /* The stop that could end a running cycle is put off. */
    if (cycle_has_plain_stores()) {
        schedule_disable();
        return;
    }
    enter_between_cycles();
    schedule_disable();
    leave_between_cycles();
}

void mf_enable(void)
{
    if (!schedule_enable())
        os_die("mf_enable: there is no mf_disable to undo");
    coordinator_rouse();
}

int mf_set_heap_limit(size_t bytes)
{
    if (bytes < SMALLEST_LIMIT) {
        os_say("mf_set_heap_limit: the limit is %zu bytes, and must be at least 1 MiB", bytes);
        errno = EINVAL;
        return -1;
    }
    enter_between_cycles();
    default_limit_give_up();
    pages_set_limit(bytes);
    schedule_set_capacity(pages_capacity());
    leave_between_cycles();
    return 0;
}
