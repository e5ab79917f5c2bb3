/* Puts the passes over weak references, weak maps, finalizers, links and fibers in order. */
#include "collector/features.h"

#include "collector/overflow.h"
#include "collector/schedule.h"
#include "fibers/fiber.h"
#include "fibers/suspended.h"
#include "finalizers/finalizers.h"
#include "finalizers/lingering.h"
#include "finalizers/queue.h"
#include "grey/features_in_use.h"
#include "grey/marker.h"
#include "heap/sweep.h"
#include "weak/ephemerons.h"
#include "weak/links.h"
#include "weak/references.h"
#include "weak/trie.h"

/* Guarded by the cycle lock. */
static struct {
    bool full;
    size_t next_root, next_stage;
} cycle;

/* Returns true when it is over. */
typedef bool pass_fn(uint64_t deadline);

struct stage {
    unsigned features; /* it is skipped unless one of these is in use */
    pass_fn *pass;
};

/* A full cycle's. What is added to them later is shaded by whoever adds it (rule 6). */
static const struct stage roots[] = {
    {FINALIZERS, finalizer_queue_shade_some},
    {ROOT_ARGS, finalizers_shade_some_args},
    {LINKS, links_shade_some},
    {0},
};

static bool clear_weak_references(uint64_t deadline)
{
    return weak_clear_some(features_use_any(FINALIZERS), deadline);
}

static bool clear_weak_maps(uint64_t deadline)
{
    return ephemerons_clear_some(features_use_any(FINALIZERS), deadline);
}

static bool clear_short_links(uint64_t deadline)
{
    return !cycle.full || links_clear_some(deadline);
}

static bool finish_links(uint64_t deadline)
{
    return !cycle.full || links_finish_some(deadline);
}

static bool admit_markers(uint64_t deadline)
{
    (void)deadline;
    markers_admit(marking_word());
    ephemerons_look_again();
    return true;
}

/* No thread of the program can reach what this marks, so it needs no round. */
static bool mark_from_dead(uint64_t deadline, bool stacks_too)
{
    unsigned parity = parity_of(marking_word());
    marker_run(SIZE_MAX, deadline);
    if (!grey_is_drained(parity) || overflow_recover_some(parity) ||
        (stacks_too && suspended_shade_resurrected()) ||
        (features_use_any(WEAK_MAPS) && ephemerons_shade_some(deadline) != STEP_NONE_LEFT))
        return false;
    markers_dismiss();
    return true;
}

/* A coroutine's stack points to its owner, whose turn would then never come. */
static bool mark_from_ordered(uint64_t deadline)
{
    return mark_from_dead(deadline, false);
}

static bool resurrect(uint64_t deadline)
{
    return mark_from_dead(deadline, true);
}

static bool publish(uint64_t deadline)
{
    (void)deadline;
    finalizer_queue_publish();
    return true;
}

/* Marking has ended. Nothing weak leads to an object by the time it is resurrected. */
static const struct stage clearing[] = {
    {WEAK_REFERENCES, clear_weak_references},
    {WEAK_MAPS, clear_weak_maps},
    {LINKS, clear_short_links},
    {FINALIZERS, lingering_count_some},
    {ORDERED_FINALIZERS, finalizers_order_some},
    {ORDERED_FINALIZERS, admit_markers},
    {ORDERED_FINALIZERS, mark_from_ordered},
    {FINALIZERS, finalizers_select_some},
    {FINALIZERS, admit_markers},
    {FINALIZERS, resurrect},
    {LINKS, finish_links},
    {FINALIZERS, publish},
    {0},
};

static enum step take_step(const struct stage *stages, size_t *next, uint64_t deadline)
{
    while (stages[*next].pass && !features_use_any(stages[*next].features))
        ++*next;
    if (!stages[*next].pass)
        return STEP_NONE_LEFT;
    *next += stages[*next].pass(deadline);
    return STEP_TAKEN;
}

void features_begin_cycle(bool full, bool plain_stores)
{
    cycle.full = full;
    cycle.next_root = cycle.next_stage = 0;
    ephemerons_begin_cycle();
    finalizer_queue_weigh(lingering_found_bytes(sweep_black_bytes()));
    lingering_begin_cycle(full ? finalizer_queue_draining_bytes() : 0);
    suspended_begin_cycle(full);
    if (atomic_load_explicit(&weak_rounds, memory_order_relaxed))
        atomic_store_explicit(&weak_rounds, 0, memory_order_relaxed);
    if (full && features_use_any(FINALIZERS))
        finalizer_queue_rewind();
    if (full)
        links_begin_cycle(schedule_fulls_begun(), plain_stores);
}

enum step features_shade_some_roots(uint64_t deadline)
{
    return cycle.full ? take_step(roots, &cycle.next_root, deadline) : STEP_NONE_LEFT;
}

enum step features_shade_some(uint64_t deadline)
{
    enum step step = features_shade_some_roots(deadline);
    if (step == STEP_NONE_LEFT && fibers_count())
        step = suspended_shade_some(deadline);
    if (step == STEP_TAKEN)
        ephemerons_look_again();
    if (step == STEP_NONE_LEFT && features_use_any(WEAK_MAPS | TIED_ARGS))
        step = ephemerons_shade_some(deadline);
    return step;
}

void features_look_again(void)
{
    if (features_use_any(WEAK_REFERENCES | WEAK_MAPS))
        atomic_fetch_add_explicit(&weak_rounds, 1, memory_order_relaxed);
    suspended_look_again();
    ephemerons_look_again();
}

bool features_need_clearing(void)
{
    return features_use_any(UINT32_MAX);
}

enum step features_clear_some(uint64_t deadline)
{
    const struct stage *stage = &clearing[cycle.next_stage];
    enum step step = take_step(clearing, &cycle.next_stage, deadline);
    bool others_mark = stage == &clearing[cycle.next_stage] &&
                       (stage->pass == resurrect || stage->pass == mark_from_ordered) &&
                       !grey_is_drained(parity_of(marking_word())) && !marker_wants_work();
    return others_mark ? STEP_BLOCKED : step;
}

void features_clear_all(void)
{
    for (const struct stage *stage; (stage = &clearing[cycle.next_stage])->pass != publish;)
        cycle.next_stage += !features_use_any(stage->features) || stage->pass(FOREVER);
}

bool features_resurrect(void)
{
    return features_use_any(FINALIZERS) && clearing[cycle.next_stage].pass;
}

void features_lock(void)
{
    trie_lock_all();
    links_lock();
    finalizer_queue_lock();
    fibers_lock();
}

void features_unlock(void)
{
    fibers_unlock();
    finalizer_queue_unlock();
    links_unlock();
    trie_unlock_all();
}

void features_forget_after_fork(void)
{
    finalizer_queue_forget_after_fork();
    fibers_forget_after_fork();
    suspended_scan_all_after_fork();
}

void features_visit_roots(os_range_fn *visit, void *context)
{
    finalizer_queue_visit(visit, context);
    finalizers_visit_args(visit, context);
    links_visit(visit, context);
}
