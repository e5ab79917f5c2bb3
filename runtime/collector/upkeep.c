/* Decides how much free memory stays resident, and which thread works on it. */
#include "collector/upkeep.h"

#include "collector/schedule.h"
#include "collector/workers.h"
#include "heap/default_limit.h"
#include "heap/faults.h"
#include "heap/pages.h"
#include "heap/release.h"
#include "heap/written.h"
#include "heap/zero.h"
#include "threads/cores.h"

#define SPARE_BYTES (8 * MIB)
#define LARGEST_WARM_BUFFER (64 * MIB)
/* A thread that allocates releases memory itself once the coordinator is this far behind. */
#define TOLERATED_SURPLUS (32 * MIB)
/* Needs swing, so the memory for the greatest one stays for one or two of these. */
#define NEED_PERIOD (SECOND / 2)

enum { PIECES_PER_LOOK = 32 };

/* The most memory that was needed in this period, and in the last. Threads may race on these, which
 * does no harm. */
static struct {
    _Alignas(CACHE_LINE) _Atomic size_t now, before;
    uint64_t period_ends; /* the coordinator's */
} need;

static void note_need(size_t bytes)
{
    if (bytes > atomic_load_explicit(&need.now, memory_order_relaxed))
        atomic_store_explicit(&need.now, bytes, memory_order_relaxed);
}

static size_t bytes_to_keep(void)
{
    return MAX(MAX(atomic_load_explicit(&need.now, memory_order_relaxed),
                   atomic_load_explicit(&need.before, memory_order_relaxed)),
               schedule_history().ceiling + SPARE_BYTES);
}

void upkeep_expect_buffer(size_t bytes)
{
    if (bytes <= LARGEST_WARM_BUFFER)
        note_need(MAX(pages_taken_bytes(), schedule_history().ceiling + bytes) + bytes +
                  SPARE_BYTES);
}

static bool heap_will_grow(void)
{
    if (!faults_are_near())
        return false;
    size_t goal = schedule_history().goal;
    return pages_resident_bytes() < goal + MIN(goal / 8, SPARE_BYTES);
}

/* A slow fault would hold up whoever else wants the core: the program, or a worker with marking in
 * hand. The heap then grows in small pages, whose faults are short. */
static bool has_core_to_touch_on(void)
{
    return !faults_are_slow() || cores_spare() > workers_at_work();
}

/* A sanitizer would take the zeroing for a use of freed memory. */
bool upkeep_can_zero_ahead(void)
{
    return cores_spare() && !schedule_is_manual() && !sanitizers_are_present();
}

/* Buffers of changing sizes may each miss the free blocks that the last one left in memory. */
static bool has_surplus(size_t tolerated)
{
    return free_map_count(RESIDENT) * BLOCK_BYTES > tolerated &&
           pages_resident_bytes() > bytes_to_keep() + tolerated;
}

bool upkeep_after_allocating(void)
{
    if (!cores_spare())
        written_lift_some_protection();
    release_to_limit();
    while (has_surplus(TOLERATED_SURPLUS + pages_taken_bytes()) && release_some(0))
        continue;
    return (heap_will_grow() && has_core_to_touch_on()) || has_surplus(TOLERATED_SURPLUS) ||
           (free_map_count(UNZEROED) && upkeep_can_zero_ahead());
}

void upkeep_prepare(void)
{
    default_limit_update();
    do
        cores_step_aside(os_now());
    while ((cores_spare() && written_lift_some_protection()) ||
           (heap_will_grow() && has_core_to_touch_on() && faults_touch_ahead()) ||
           (upkeep_can_zero_ahead() && !has_surplus(TOLERATED_SURPLUS) && zero_ahead()));
}

void upkeep_release_surplus(void)
{
    uint64_t now = os_now();
    if (now >= need.period_ends) {
        atomic_store_explicit(&need.before, atomic_exchange(&need.now, 0), memory_order_relaxed);
        need.period_ends = now + NEED_PERIOD;
    }
    note_need(schedule_history().ceiling + SPARE_BYTES);
    for (int i = 0; i < PIECES_PER_LOOK && release_some(bytes_to_keep()); i++)
        continue;
}
