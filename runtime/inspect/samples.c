/* Keeps the tables of sites and samples, and sets the period. The heap lock guards all of it, and
 * is taken only by threads that are busy or hold the cycle lock, so a stop finds the tables whole.
 * They name objects by offset and so keep none alive. */
#include "inspect/samples.h"

#include "grey/shade.h"
#include "heap/allocator.h"
#include "heap/table.h"
#include "os/array.h"
#include "os/memory.h"
#include "threads/thread.h"

#include <errno.h>
#include <string.h>

enum {
    /* Recursion can make new stacks without end, so past this many only short ones are added. */
    MOST_DEEP_SITES = 1 << 15,
    SHORT_DEPTH = 4,

    /* The period is set so that samples take one part in this many of one core's time, */
    SHARE_OF_TIME = 200,
    /* and so that the heap holds no more than about this many of them. */
    MOST_LIVE_SAMPLES = 1 << 15,
    SAMPLES_PER_ADJUSTMENT = 8,
    LARGEST_ADJUSTMENT = 4,
};

#define SHORTEST_PERIOD (4 * KIB)
#define LONGEST_PERIOD (256 * MIB)
#define LONGEST_BETWEEN_ADJUSTMENTS (20 * MILLISECOND)

static struct os_array sites, live;
static uint64_t started;
static struct table site_numbers; /* counted from 1, by the hash of their calls */
static size_t old_count;          /* the samples before this one have all survived a cycle */

/* Since the period was last adjusted. */
static struct pace {
    bool automatic;
    uint64_t since, spent;
    unsigned samples;
} pace;

void samples_start(size_t period)
{
    heap_lock();
    pace = (struct pace){.automatic = !period, .since = os_now()};
    if (!started)
        started = pace.since;
    atomic_store_explicit(&sampling.period, period ? period : SHORTEST_PERIOD,
                          memory_order_relaxed);
    heap_unlock();
}

struct samples samples_all(void)
{
    return (struct samples){sites.items, live.items, sites.count, live.count, started};
}

static uint64_t hash_of(const struct os_backtrace *calls)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < calls->depth; i++)
        hash = hash_add(hash, calls->frames[i]);
    return hash;
}

/* The site's number, or 0. */
static uint32_t find_site(const struct os_backtrace *calls)
{
    for (const struct table_entry *at = table_find(&site_numbers, hash_of(calls)); at;
         at = table_find_next(&site_numbers, at)) {
        const struct os_backtrace *known = &samples_all().sites[at->value - 1].calls;
        if (known->depth == calls->depth &&
            memcmp(known->frames, calls->frames, calls->depth * sizeof *calls->frames) == 0)
            return (uint32_t)at->value;
    }
    return 0;
}

/* Adds the site if it is new. Returns its number, or 0 if there is no memory. */
static uint32_t site_of(struct os_backtrace *calls)
{
    uint32_t number = find_site(calls);
    if (!number && sites.count >= MOST_DEEP_SITES) {
        calls->depth = MIN(calls->depth, SHORT_DEPTH);
        number = find_site(calls);
    }
    struct site *added = number ? NULL : os_array_push(&sites, sizeof *added);
    if (!added)
        return number;
    added->calls = *calls;
    if (table_add(&site_numbers, hash_of(calls), sites.count))
        return (uint32_t)sites.count;
    sites.count--;
    return 0;
}

static void record(struct sample sample, struct os_backtrace *calls)
{
    uint32_t number = site_of(calls);
    struct sample *added = number ? os_array_push(&live, sizeof *added) : NULL;
    if (!added)
        return;
    sample.site = number - 1;
    *added = sample;
    total_add(&samples_all().sites[sample.site].allocated, added);
}

/* Each sample carries its own weight, so a change of period biases no estimate. */
static void adjust_period(uint64_t start)
{
    uint64_t now = os_now(), elapsed = now - pace.since + 1;
    pace.spent += now - start;
    if (++pace.samples < SAMPLES_PER_ADJUSTMENT && elapsed < LONGEST_BETWEEN_ADJUSTMENTS)
        return;
    double change = (double)pace.spent * SHARE_OF_TIME / (double)elapsed;
    change = MAX(MIN(change, LARGEST_ADJUSTMENT), 1.0 / LARGEST_ADJUSTMENT);
    size_t period = (size_t)((double)atomic_load(&sampling.period) * change);
    period = MAX(period, MAX(SHORTEST_PERIOD, allocator_used_bytes() / MOST_LIVE_SAMPLES));
    atomic_store_explicit(&sampling.period, MIN(period, LONGEST_PERIOD), memory_order_relaxed);
    pace = (struct pace){.automatic = true, .since = now};
}

void samples_add(const void *object, size_t bytes, size_t weight, const void *caller,
                 struct os_backtrace *calls)
{
    int error = errno;
    uint64_t start = os_now();
    thread_shield();
    os_backtrace_take(calls, (uintptr_t)caller);
    thread_enter();
    heap_lock();
    record((struct sample){.object = (size_t)((const char *)object - heap.base),
                           .bytes = bytes,
                           .weight = (uint32_t)weight},
           calls);
    if (pace.automatic)
        adjust_period(start);
    heap_unlock();
    errno = error;
    thread_unshield();
    thread_leave();
}

void samples_drop_dead(void)
{
    unsigned condemned = condemned_in(marking_word());
    heap_lock();
    struct samples samples = samples_all();
    size_t kept = condemned & ANY_BLACK ? 0 : old_count;
    old_count = kept;
    for (size_t i = kept; i < samples.count; i++) {
        struct sample sample = samples.at[i];
        unsigned colour = heap_paint_at(sample.object) & ~condemned;
        if (colour == FREE)
            continue;
        if (colour & ANY_BLACK && !sample.survived) {
            sample.survived = true;
            total_add(&samples.sites[sample.site].survived, &sample);
        }
        old_count += sample.survived && old_count == kept;
        samples.at[kept++] = sample;
    }
    live.count = kept;
    heap_unlock();
}
