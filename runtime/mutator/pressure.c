/* Each resource has a gauge, with a floor and some headroom above it. As the level rises, the next
 * cycle is brought forward, then a full one is asked for, and at last the thread waits for that.
 * What is still in use after a full cycle is the new floor. */
#include "mutator/pressure.h"

#include "collector/assist.h"
#include "collector/schedule.h"
#include "finalizers/queue.h"
#include "mutator/start.h"
#include "os/descriptors.h"
#include "threads/thread.h"

#define LEAST_EXTERNAL_HEADROOM (16 * MIB)
#define EXTERNAL_BYTES_PER_CHECK (64 * KIB)

enum {
    CHECKS_PER_DESCRIPTOR_LIMIT = 64,
    REGISTRATIONS_PER_READ_OF_LIMIT = 1024,
};

/* Threads may race on these, which at worst brings a cycle a little sooner or later. */
struct gauge {
    size_t (*read_level)(void);
    size_t (*headroom_above)(size_t floor);
    _Atomic size_t floor;       /* the lowest level since the last full cycle that it asked for */
    _Atomic size_t mark;        /* the same since it last brought a cycle forward */
    _Atomic uint64_t ticket;    /* of a full cycle that it is expecting, or 0 */
    _Atomic size_t asked_level; /* when it asked for that */
};

static size_t lower(_Atomic size_t *lowest, size_t level)
{
    size_t was = atomic_load_explicit(lowest, memory_order_relaxed);
    if (level < was)
        atomic_store_explicit(lowest, level, memory_order_relaxed);
    return MIN(was, level);
}

static bool is_over(struct gauge *gauge, size_t level, size_t headrooms)
{
    size_t floor = lower(&gauge->floor, level);
    return level - floor > headrooms * gauge->headroom_above(floor);
}

static void while_busy(void (*work)(void))
{
    thread_enter();
    work();
    thread_leave();
}

static void collect_fully(void)
{
    assist_full_cycle(true);
}

/* Finalizers may already be on their way to lowering the level. */
static size_t read_when_finalized(struct gauge *gauge)
{
    finalizer_queue_catch_up();
    return gauge->read_level();
}

static void see_to_full_cycle(struct gauge *gauge, size_t level)
{
    uint64_t ticket = atomic_load(&gauge->ticket);
    if (ticket && schedule_has_served(ticket)) {
        size_t floor = MIN(read_when_finalized(gauge), atomic_load(&gauge->asked_level));
        atomic_store(&gauge->floor, floor);
        atomic_store(&gauge->ticket, 0);
    } else if (is_over(gauge, level, 2)) {
        while_busy(collect_fully);
        atomic_store(&gauge->floor, read_when_finalized(gauge));
        atomic_store(&gauge->ticket, 0);
    } else if (!ticket) {
        atomic_store(&gauge->asked_level, level);
        atomic_store(&gauge->ticket, schedule_full(TRIGGER_HEAP));
    }
}

static void relieve(struct gauge *gauge)
{
    if (!runtime_has_started() || schedule_is_manual() || schedule_is_disabled())
        return;
    size_t level = gauge->read_level();
    size_t headroom = gauge->headroom_above(lower(&gauge->floor, level));
    if (level - lower(&gauge->mark, level) > headroom / 2) {
        atomic_store(&gauge->mark, level);
        schedule_hasten();
        while_busy(assist_pay);
    }
    if (is_over(gauge, level, 1) && is_over(gauge, level = read_when_finalized(gauge), 1)) {
        see_to_full_cycle(gauge, level);
        while_busy(assist_pay);
    } else if (atomic_load_explicit(&gauge->ticket, memory_order_relaxed)) {
        atomic_store(&gauge->ticket, 0);
    }
}

/* ---- Descriptors ---- */

static _Atomic size_t descriptor_limit;

/* The system gives out the lowest free number, so the count cannot pass a quarter of the limit
 * while that number is free. */
static size_t read_descriptors(void)
{
    static _Atomic bool were_many;
    size_t limit = atomic_load_explicit(&descriptor_limit, memory_order_relaxed);
    bool many = atomic_load(&were_many) || os_descriptor_is_open(limit / 4);
    size_t level = MAX(many ? os_estimate_descriptors(limit) : 0, limit / 4);
    if (many)
        atomic_store(&were_many, level > limit / 4);
    return level;
}

static size_t descriptor_headroom(size_t floor)
{
    size_t limit = atomic_load_explicit(&descriptor_limit, memory_order_relaxed);
    return subtract(limit, floor) / 3;
}

void pressure_check_descriptors(void)
{
    static struct gauge gauge = {read_descriptors, descriptor_headroom, .floor = SIZE_MAX,
                                 .mark = SIZE_MAX};
    struct thread *own = &this_thread;
    if (own->registrations++ % REGISTRATIONS_PER_READ_OF_LIMIT == 0) {
        atomic_store_explicit(&descriptor_limit, os_descriptor_limit(), memory_order_relaxed);
        own->next_check = 0;
    }
    if (own->registrations < own->next_check)
        return;
    own->next_check =
        own->registrations + atomic_load(&descriptor_limit) / CHECKS_PER_DESCRIPTOR_LIMIT;
    relieve(&gauge);
}

/* ---- Memory outside the heap ---- */

static _Atomic ptrdiff_t external_bytes;

static size_t read_external_bytes(void)
{
    return (size_t)MAX(atomic_load_explicit(&external_bytes, memory_order_relaxed), 0);
}

/* A cycle for the sake of this memory should come no sooner than one for as much of the heap. */
static size_t external_headroom(size_t floor)
{
    struct history history = schedule_history();
    return MAX(floor / 2 + history.goal - MIN(history.live, history.goal), LEAST_EXTERNAL_HEADROOM);
}

void mf_external_bytes(ptrdiff_t delta)
{
    static struct gauge gauge = {read_external_bytes, external_headroom, .floor = 0};
    size_t before = (size_t)atomic_fetch_add_explicit(&external_bytes, delta, memory_order_relaxed);
    if (delta > 0 && before % EXTERNAL_BYTES_PER_CHECK + (size_t)delta >= EXTERNAL_BYTES_PER_CHECK)
        relieve(&gauge);
}
