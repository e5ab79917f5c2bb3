/* mf_init, the start that happens without it, and mf_stats. */
#include "mutator/start.h"

#include "collector/collector.h"
#include "collector/events.h"
#include "collector/schedule.h"
#include "collector/timeline_file.h"
#include "collector/workers.h"
#include "heap/allocator.h"
#include "heap/pages.h"
#include "threads/thread.h"

#include <errno.h>
#include <mayfly/detail/plain.h>
#include <pthread.h>

enum { LARGEST_GREY_STEP = 256 };

struct runtime runtime;

/* Whichever comes first chooses: the start, or code that has no barrier. */
static _Atomic enum way { UNCHOSEN, ON_THE_FLY, PLAIN_STORES } way;

static struct os_once once;
/* What mf_init passes to start, if its thread is the one that runs it. It is then cleared. */
static __thread const struct mf_options *offered __attribute__((tls_model("initial-exec")));

static void start(void)
{
    int error = errno;
    struct mf_options *options = &runtime.options;
    if (offered)
        *options = *offered;
    offered = NULL;
    struct tool_settings tools = settings_read_environment(options);
    enum way unchosen = UNCHOSEN;
    atomic_compare_exchange_strong(&way, &unchosen,
                                   options->plain_stores ? PLAIN_STORES : ON_THE_FLY);
    options->plain_stores = atomic_load(&way) == PLAIN_STORES;
    if (options->trace)
        timeline_file_start(options->trace);
    runtime.is_watched = sanitizers_are_present() || valgrind_is_running();
    runtime.bill_bytes = options->torture ? 1 : BLOCK_BYTES;
    runtime.grey_step = options->grey_threshold
                            ? (uint32_t)MIN(options->grey_threshold / 16 + 1, LARGEST_GREY_STEP)
                            : LARGEST_GREY_STEP;
    if (!collector_start(options))
        os_die("cannot start: no address space is left for a heap");
    runtime_start_tools(options, &tools);
    atomic_store_explicit(&runtime.started, true, memory_order_release);
    errno = error;
}

void runtime_start_slow(void)
{
    /* Starting reads files, and no call of Mayfly's is a cancellation point. */
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    os_once(&once, start);
    pthread_setcancelstate(cancellation, NULL);
}

void mf_require_plain_stores_(const char *who)
{
    enum way found = UNCHOSEN;
    if (!atomic_compare_exchange_strong(&way, &found, PLAIN_STORES) && found == ON_THE_FLY)
        os_die("%s stores pointers with no barrier, but was loaded after the collector had started "
               "to rely on one. Set MAYFLY_PLAIN_STORES=1, or load it before the first allocation.",
               who);
}

int mf_init(const struct mf_options *options)
{
    static const struct mf_options defaults;
    if (options && !settings_check(options)) {
        errno = EINVAL;
        return -1;
    }
    offered = options ? options : &defaults;
    runtime_start_slow();
    if (!offered)
        return 0;
    offered = NULL;
    os_say("mf_init: too late, the collector has already started; call it once, before any other "
           "mf_ call");
    errno = EBUSY;
    return -1;
}

void mf_stats(struct mf_stats *stats)
{
    runtime_start();
    struct history history = schedule_history();
    size_t used = allocator_used_bytes();
    size_t resident_blocks = pages_resident_bytes() / BLOCK_BYTES;
    *stats = (struct mf_stats){
        .allocated_bytes = allocator_total() + this_thread.allocator.unbilled,
        .used_bytes = used + this_thread.allocator.unbilled,
        .live_bytes = history.live,
        .resident_bytes = resident_blocks * BLOCK_COST,
        .goal_bytes = history.goal,
        .limit_bytes = pages_limit(),
        .workers = workers_most(),
    };
    events_read(stats);
    double share = (double)stats->collector_ns / (double)(os_process_cpu_time() + 1);
    stats->cpu_share = MIN(share, 1.0);
}
