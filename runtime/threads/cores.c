/* Remembers where each shard's threads last ran. */
#include "threads/cores.h"

#include "collector/schedule.h"
#include "os/cpu.h"
#include "os/system.h"

#define REFRESH MILLISECOND
#define LATELY (4 * REFRESH)
#define NAP (10 * MICROSECOND)

static struct use {
    _Alignas(CACHE_LINE) _Atomic uint64_t at;
    _Atomic int core;
} uses[SHARDS];

void cores_note_use(uint64_t now)
{
    struct use *use = &uses[os_shard()];
    int core = os_current_core();
    if (core == atomic_load_explicit(&use->core, memory_order_relaxed) &&
        now < atomic_load_explicit(&use->at, memory_order_relaxed) + REFRESH)
        return;
    atomic_store_explicit(&use->core, core, memory_order_relaxed);
    atomic_store_explicit(&use->at, now, memory_order_relaxed);
}

void cores_step_aside(uint64_t now)
{
    int in_use[SHARDS];
    size_t count = 0;
    bool in_the_way = false;
    int own = os_current_core();
    for (struct use *use = uses; use < uses + SHARDS; use++) {
        if (now < atomic_load_explicit(&use->at, memory_order_relaxed) + LATELY) {
            in_use[count] = atomic_load_explicit(&use->core, memory_order_relaxed);
            in_the_way |= in_use[count++] == own;
        }
    }
    /* A thread that may not be moved gives its core back, and may wake on an idle one. */
    if (in_the_way && !os_avoid_cores(in_use, count) && schedule_spare_cores())
        os_sleep(NAP);
}
