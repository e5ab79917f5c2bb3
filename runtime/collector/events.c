/* Counts cycles and delays, writes the log, and feeds the timeline. */
#include "collector/events.h"

#include "heap/written.h"
#include "os/memory.h"

#include <stdio.h>

#include <mayfly/inspect.h>

/* Delays are counted in buckets, four to each power of two of nanoseconds. */
enum { BUCKETS = 4 * 40 };

/* Reading a thread's CPU time takes a system call. So work that is brief counts in full, and from
 * the rest is taken the time that the thread has spent off its core since a recent reading. */
#define BRIEF (200 * MICROSECOND)
enum { READING_LASTS_MICROSECONDS = 1000 };

/* In microseconds, which wrap around. */
static __thread struct reading {
    uint32_t at, cpu_time;
} last_reading;

struct tally {
    _Alignas(CACHE_LINE) _Atomic uint64_t busy, longest;
    _Atomic uint64_t delays[BUCKETS];
};

/* One for each shard, and NULL before the start. Every cycle would scan a static array. */
static struct tally *_Atomic tallies;
static _Atomic uint64_t cycles, full_cycles;
static bool logging;

bool events_start(bool log)
{
    logging = log;
    atomic_store(&tallies, os_map(SHARDS * sizeof(struct tally)));
    return atomic_load(&tallies);
}

static void add(_Atomic uint64_t *counter, uint64_t amount)
{
    atomic_fetch_add_explicit(counter, amount, memory_order_relaxed);
}

static uint64_t get(_Atomic uint64_t *counter)
{
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static size_t bucket_of(uint64_t duration)
{
    unsigned power = 63 - (unsigned)__builtin_clzll(duration | 4);
    return MIN(4 * power + (duration >> (power - 2) & 3), BUCKETS - 1);
}

static uint64_t bucket_end(size_t bucket)
{
    return (uint64_t)(5 + bucket % 4) << bucket / 4 >> 2;
}

static struct reading read_cpu_time(uint64_t now)
{
    return (struct reading){(uint32_t)(now / MICROSECOND),
                            (uint32_t)(os_thread_cpu_time() / MICROSECOND)};
}

uint64_t events_begin(void)
{
    uint64_t now = os_now();
    if ((uint32_t)(now / MICROSECOND) - last_reading.at > READING_LASTS_MICROSECONDS)
        last_reading = read_cpu_time(now);
    return now;
}

static uint64_t cpu_time_between(uint64_t start, uint64_t end)
{
    if (end - start <= BRIEF)
        return end - start;
    struct reading before = last_reading;
    last_reading = read_cpu_time(end);
    uint64_t used = (last_reading.cpu_time - before.cpu_time) * MICROSECOND;
    uint64_t earlier = MIN((uint32_t)(start / MICROSECOND) - before.at, READING_LASTS_MICROSECONDS);
    return MIN(subtract(used, earlier * MICROSECOND), end - start);
}

void events_work(uint64_t start, uint64_t end)
{
    add(&tallies[os_shard()].busy, cpu_time_between(start, end));
}

void events_background_work(uint64_t *counted)
{
    uint64_t total = os_thread_cpu_time();
    add(&tallies[os_shard()].busy, total - *counted);
    *counted = total;
}

void events_delay(enum delay kind, uint64_t start, uint64_t end)
{
    struct tally *tally = &tallies[os_shard()];
    uint64_t duration = end - start;
    add(&tally->delays[bucket_of(duration)], 1);
    events_work(start, end);
    uint64_t longest = get(&tally->longest);
    while (duration > longest && !atomic_compare_exchange_weak(&tally->longest, &longest, duration))
        continue;
    if (timeline_file_is_on())
        timeline_delay(kind, start, end);
}

void events_phase(enum phase phase)
{
    if (timeline_file_is_on())
        timeline_phase(phase);
}

static void log_cycle(const struct cycle_report *report, const char *trigger, size_t goal,
                      uint64_t duration)
{
    char stops[80] = "";
    if (report->stops)
        snprintf(stops, sizeof stops, " stops=%u longest=%luus written=%zuKiB", report->stops,
                 report->longest_stop / MICROSECOND, report->written_pages * WRITTEN_PAGE / KIB);
    os_say("cycle=%lu kind=%s trigger=%s time=%luus allocated=%zuKiB grey=%zu freed=%zuKiB "
           "used=%zuKiB goal=%zuKiB assists=%lu%% threads=%u%s",
           get(&cycles) + 1, report->full ? "full" : "young", trigger, duration / MICROSECOND,
           report->young_bytes / KIB, report->shaded, report->freed / KIB, report->used / KIB,
           goal / KIB, report->assist_work * 100 / MAX(report->work, 1), report->running, stops);
}

void events_cycle(const struct cycle_report *report, enum trigger trigger, size_t goal,
                  uint64_t duration)
{
    static const char *const triggers[] = {[TRIGGER_GREY] = "grey",
                                           [TRIGGER_HEAP] = "heap",
                                           [TRIGGER_IDLE] = "idle",
                                           [TRIGGER_REQUEST] = "request"};
    if (timeline_file_is_on())
        timeline_cycle(report, triggers[trigger], goal);
    if (logging)
        log_cycle(report, triggers[trigger], goal, duration);
    /* Last, since a program that sees the count may exit at once. */
    add(&cycles, 1);
    add(&full_cycles, report->full);
}

static uint64_t percentile(const uint64_t *delays, const struct mf_stats *stats, uint64_t per_mille)
{
    uint64_t seen = 0;
    for (size_t bucket = 0; bucket < BUCKETS; bucket++) {
        seen += delays[bucket];
        if (seen && seen * 1000 >= stats->delays * per_mille)
            return MIN(bucket_end(bucket), stats->delay_max_ns);
    }
    return 0;
}

static uint64_t delays_in(size_t bucket)
{
    uint64_t count = 0;
    for (unsigned shard = 0; tallies && shard < os_shards(); shard++)
        count += get(&tallies[shard].delays[bucket]);
    return count;
}

/* No delay falls in the buckets of the first two powers. */
size_t mf_delay_histogram(struct mf_delay_bucket *buckets, size_t capacity)
{
    enum { FIRST = 4 * 2 };
    for (size_t bucket = FIRST; bucket < BUCKETS && bucket - FIRST < capacity; bucket++)
        buckets[bucket - FIRST] = (struct mf_delay_bucket){
            bucket < BUCKETS - 1 ? bucket_end(bucket) : UINT64_MAX, delays_in(bucket)};
    return BUCKETS - FIRST;
}

void events_read(struct mf_stats *stats)
{
    uint64_t delays[BUCKETS];
    for (size_t bucket = 0; bucket < BUCKETS; bucket++)
        stats->delays += delays[bucket] = delays_in(bucket);
    for (unsigned shard = 0; tallies && shard < os_shards(); shard++) {
        stats->collector_ns += get(&tallies[shard].busy);
        stats->delay_max_ns = MAX(stats->delay_max_ns, get(&tallies[shard].longest));
    }
    stats->delay_p50_ns = percentile(delays, stats, 500);
    stats->delay_p99_ns = percentile(delays, stats, 990);
    stats->delay_p999_ns = percentile(delays, stats, 999);
    stats->full_cycles = get(&full_cycles);
    stats->cycles = get(&cycles);
}
