/* Remembers where each shard's threads last ran, and how many cores that leaves. */
#include "threads/cores.h"

#include "os/cpu.h"
#include "os/system.h"

#define REFRESH MILLISECOND
#define LATELY (4 * REFRESH)
#define NAP (10 * MICROSECOND)

static struct use {
    _Alignas(CACHE_LINE) _Atomic uint64_t at;
    _Atomic int core;
} uses[SHARDS];

/* Every thread reads this line, so it is written only for news. */
static struct {
    _Alignas(CACHE_LINE) _Atomic unsigned spare;
    _Atomic bool crowded;
    _Atomic unsigned cores, left_by_round;
} load;

static void update(_Atomic unsigned *count, unsigned value)
{
    if (atomic_load_explicit(count, memory_order_relaxed) != value)
        atomic_store_explicit(count, value, memory_order_relaxed);
}

void cores_note_running(unsigned threads, unsigned cores)
{
    unsigned spare = cores - MIN(threads, cores);
    update(&load.cores, cores);
    update(&load.left_by_round, spare);
    update(&load.spare, spare);
    if (cores_are_crowded() != (threads > cores))
        atomic_store_explicit(&load.crowded, threads > cores, memory_order_relaxed);
}

unsigned cores_spare(void)
{
    return atomic_load_explicit(&load.spare, memory_order_relaxed);
}

bool cores_are_crowded(void)
{
    return atomic_load_explicit(&load.crowded, memory_order_relaxed);
}

static bool is_in_use(struct use *use, uint64_t now)
{
    return now < atomic_load_explicit(&use->at, memory_order_relaxed) + LATELY;
}

/* Threads may have woken since the last handshake counted them. One that has moved counts on both
 * cores for a while, so the count must also rise again: marking has no handshake until its end. */
static void recount_spare(uint64_t now, unsigned most)
{
    unsigned spare = atomic_load_explicit(&load.cores, memory_order_relaxed);
    for (struct use *use = uses; use < uses + os_shards() && spare; use++)
        spare -= is_in_use(use, now);
    update(&load.spare, MIN(spare, most));
}

void cores_note_use(uint64_t now)
{
    struct use *use = &uses[os_shard()];
    int core = os_current_core();
    if (core == atomic_load_explicit(&use->core, memory_order_relaxed) &&
        now < atomic_load_explicit(&use->at, memory_order_relaxed) + REFRESH)
        return;
    atomic_store_explicit(&use->core, core, memory_order_relaxed);
    bool is_news = !is_in_use(use, now);
    atomic_store_explicit(&use->at, now, memory_order_relaxed);
    unsigned most = atomic_load_explicit(&load.left_by_round, memory_order_relaxed);
    if ((is_news && most) || cores_spare() != most)
        recount_spare(now, most);
}

void cores_step_aside(uint64_t now)
{
    int in_use[SHARDS];
    size_t count = 0;
    bool in_the_way = false;
    int own = os_current_core();
    for (struct use *use = uses; use < uses + SHARDS; use++) {
        if (is_in_use(use, now)) {
            in_use[count] = atomic_load_explicit(&use->core, memory_order_relaxed);
            in_the_way |= in_use[count++] == own;
        }
    }
    /* A thread that may not be moved gives its core back, and may wake on an idle one. */
    if (in_the_way && !os_avoid_cores(in_use, count) && cores_spare())
        os_sleep(NAP);
}
