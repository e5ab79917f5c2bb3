/* Boehm's calls that start the collector, run it and hold it back. */
#include "finalizers.h"
#include "links.h"
#include "statistics.h"

#include <gc/gc.h>
#include <mayfly.h>
#include <stdatomic.h>

char *GC_stackbottom;
static atomic_bool is_initialised;
static atomic_int disablers;

void GC_init(void)
{
    struct GC_stack_base base;
    if (!atomic_exchange(&is_initialised, true) && !GC_stackbottom &&
        GC_get_stack_base(&base) == GC_SUCCESS)
        GC_stackbottom = base.mem_base;
}

int GC_is_init_called(void)
{
    return is_initialised;
}

unsigned GC_get_version(void)
{
    return GC_VERSION_MAJOR << 16 | GC_VERSION_MINOR << 8 | GC_VERSION_MICRO;
}

/* Boehm's heap has no limit at first, and 0 restores that. Here it restores Mayfly's own. */
void GC_set_max_heap_size(GC_word bytes)
{
    static atomic_size_t original;
    if (!original) {
        struct mf_stats stats;
        mf_stats(&stats);
        original = stats.limit_bytes;
    }
    mf_set_heap_limit(bytes ? bytes : original);
}

void GC_gcollect(void)
{
    if (!mf_cc_collect_links())
        mf_collect();
    mf_cc_note_cycle();
    mf_cc_poll_finalizers();
}

void GC_gcollect_and_unmap(void)
{
    GC_gcollect();
}

int GC_try_to_collect(GC_stop_func should_stop)
{
    if (GC_is_disabled() || should_stop())
        return 0;
    GC_gcollect();
    return 1;
}

/* Cycles run in the background, so finalizers are the only work left to the program. */
int GC_collect_a_little(void)
{
    mf_cc_poll_finalizers();
    return 0;
}

void GC_disable(void)
{
    disablers++;
    mf_disable();
}

void GC_enable(void)
{
    mf_enable();
    disablers--;
}

int GC_is_disabled(void)
{
    return disablers > 0;
}

void GC_noop1(GC_word word)
{
    mf_keep_alive(word);
}
