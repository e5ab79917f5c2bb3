/* Measures the process's other memory as what is resident less the heap's part. */
#include "heap/default_limit.h"

#include "heap/pages.h"
#include "os/limits.h"

#define PERIOD (10 * MILLISECOND)

/* Shares of the memory. */
enum {
    LEAST_FOR_THE_REST = 10,
    MARGIN = 64, /* for code, page tables, and growth between two looks */
    LEAST_FOR_THE_HEAP = 8,
};

/* 0 unless the limit is the default. Written under the heap lock, once the heap has started. */
static _Atomic size_t memory_to_share;

static size_t limit_beside(size_t other, size_t memory)
{
    size_t rest = MAX(other + memory / MARGIN, memory / LEAST_FOR_THE_REST);
    return MAX(subtract(memory, rest), memory / LEAST_FOR_THE_HEAP);
}

size_t default_limit_start(size_t memory)
{
    atomic_store(&memory_to_share, memory);
    return limit_beside(0, memory);
}

void default_limit_give_up(void)
{
    heap_lock();
    atomic_store(&memory_to_share, 0);
    heap_unlock();
}

/* Pages that the heap counts and has not touched make this too low, by as much as they make the
 * heap's own count too high. */
static size_t other_memory(void)
{
    size_t before = pages_resident_bytes();
    size_t all = os_anonymous_memory();
    size_t own = MAX(before, pages_resident_bytes()) / BLOCK_BYTES * BLOCK_COST;
    return all - MIN(own, all);
}

void default_limit_update(void)
{
    static uint64_t next_look;
    size_t memory = atomic_load(&memory_to_share);
    if (!memory || os_now() < next_look)
        return;
    next_look = os_now() + PERIOD;
    /* A heap that is far below the lowest limit need not look. */
    bool is_small = pages_resident_bytes() < memory / LEAST_FOR_THE_HEAP / 2;
    size_t limit = limit_beside(is_small ? 0 : other_memory(), memory);
    heap_lock();
    if (atomic_load(&memory_to_share))
        pages_set_limit(limit);
    heap_unlock();
}
