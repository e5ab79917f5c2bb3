/* MAYFLY_VERIFY. It stops the world before each cycle and before each sweep, checks the invariant,
 * and poisons what is about to be freed. If there are finalizers or anything weak, it also checks
 * before those act on a death that a missed barrier may have caused.
 *
 * Any path from a root to a condemned object has a first edge into the condemned, so before the
 * sweep it is enough to check the invariant and the roots themselves. Under plain stores,
 * marked.c takes the place of those checks. */
#include "inspect/verifier.h"

#include "barriers/barrier.h"
#include "collector/cycle.h"
#include "inspect/births.h"
#include "inspect/colours.h"
#include "inspect/describe.h"
#include "inspect/hidden.h"
#include "inspect/invariant.h"
#include "inspect/marked.h"
#include "inspect/store_checks.h"
#include "inspect/watch.h"
#include "inspect/world.h"
#include "os/memory.h"
#include "os/modules.h"

#include <stdlib.h>

/* As a pointer it faults, and as a length it is absurd. */
enum { POISON = 0xdb };

enum { WATCHED_ROOTS = 1024 };

struct watched {
    const void *slot;
    size_t object;
    bool warned;
};

/* The roots that lately held a white object. It belongs to whoever has stopped the world. */
static struct watched *watched;

static bool is_doomed(size_t object)
{
    unsigned word = marking_word();
    return word & MARKING_DONE && heap_paint_at(object) & condemned_in(word);
}

/* Between a foreign write and its mf_written, a correct program has a black object that points to a
 * white one. Something else keeps that one from the sweep. */
static bool foreign_code_may_write(void)
{
    return atomic_load(&barrier_foreign_writers) || os_is_imported("mf_written");
}

static _Noreturn void report_missed_barrier(size_t offset, size_t target, const char *fate)
{
    os_say("verify: missed barrier: %s points to the %s, which %s. Write that field with "
           "mf_store, or with mf_assign or mf_copy if it is copied along with others.",
           describe_slot(heap.base + offset).text, describe_object(target).text, fate);
    size_t holder = heap_object_of((uintptr_t)heap.base + offset);
    births_tell(holder);
    births_tell(target);
    watch_advise(holder);
    abort();
}

static void judge_edge(size_t offset, size_t target, void *unused)
{
    (void)unused;
    const char *slot = heap.base + offset;
    bool doomed = is_doomed(target);
    const char *fate = doomed ? "is about to be freed" : "the barrier has not seen";
    if (slot_is_pointer(slot) && (doomed || !foreign_code_may_write()))
        report_missed_barrier(offset, target, fate);
    if (!first_warning_at(slot, doomed ? WARN_FREED : WARN_WHITE))
        return;
    os_say("verify: warning: %s may point to the %s, which %s. Unless that word is a number, "
           "write it with mf_store.",
           describe_slot(slot).text, describe_object(target).text, fate);
    births_tell(target);
}

static void judge_weak_edge(size_t offset, size_t target, void *unused)
{
    (void)unused;
    os_die("verify: %s still points to the %s, which is about to be freed. Write a weak reference "
           "only with mf_weak_set, and never copy one.",
           describe_slot(heap.base + offset).text, describe_object(target).text);
}

static void warn_of_root(const struct root *root, enum warning warning, const char *fate)
{
    if (!first_warning_at(root->slot, warning))
        return;
    os_say("verify: warning: %s may point to the %s, which %s. Unless that word is a number, "
           "write it with mf_store.",
           describe_slot(root->slot).text, describe_object(root->object).text, fate);
    births_tell(root->object);
}

/* Stacks are left out: they are full of stale words. A global may be assigned once without the
 * barrier, so it takes two white objects in the same one to draw a warning. */
static void judge_root(const struct root *root, void *unused)
{
    (void)unused;
    if (root->kind == ROOT_PIN && is_doomed(root->object))
        os_die("verify: the pinned %s is about to be freed. Was it dead before mf_pin?",
               describe_object(root->object).text);
    if (root->kind == ROOT_PIN || !(heap_paint_at(root->object) & white_in(marking_word())) ||
        store_checks_excuse(root->slot))
        return;
    struct watched *entry = &watched[(uintptr_t)root->slot / WORD % WATCHED_ROOTS];
    if (entry->slot != root->slot)
        *entry = (struct watched){root->slot, root->object, false};
    if (is_doomed(root->object)) {
        warn_of_root(root, WARN_FREED, "is about to be freed");
    } else if (entry->object != root->object && !entry->warned) {
        entry->warned = true;
        warn_of_root(root, WARN_WHITE, "is not the first that it took without the barrier");
    }
}

UNSANITIZED static void fill_with_poison(const char *start, const char *end, void *unused)
{
    (void)unused;
    for (char *at = (char *)start; at < end; at += GRANULE)
        *(volatile byte_vector *)at = (byte_vector){0} + POISON;
}

/* The pages of a large object that were never touched stay so. */
static void poison_span(const struct block *span, void *unused)
{
    unsigned condemned = condemned_in(marking_word());
    size_t bytes = round_up(span_object_bytes(span), GRANULE);
    size_t end = span_offset(span) + span->class->span_cells * bytes;
    for (size_t dead = span_offset(span), at = dead; dead < end; dead = at += bytes) {
        while (at < end && heap_paint_at(at) & condemned)
            at += bytes;
        if (at == dead)
            continue;
        store_checks_forget(dead, at - dead);
        if (span->large)
            os_visit_touched(heap.base + dead, heap.base + at, fill_with_poison, NULL);
        else
            fill_with_poison(heap.base + dead, heap.base + at, unused);
    }
}

static void check_barriers(enum cycle_point point)
{
    watch_all(point == CYCLE_BEGINS);
    invariant_check(judge_edge, NULL);
    if (point != CLEARING_BEGINS)
        world_visit_shared_roots(judge_root, NULL);
}

static void check_before_sweep(void)
{
    invariant_check_weak(judge_weak_edge, NULL);
    hidden_pointers_check();
    world_visit_spans(poison_span, NULL);
    watch_survivors();
}

static void check(void *context)
{
    enum cycle_point point = *(enum cycle_point *)context;
    if (!black_in(marking_word()))
        return;
    if (!cycle_has_plain_stores())
        check_barriers(point);
    else if (point == CLEARING_BEGINS)
        marked_check();
    if (point == SWEEP_BEGINS)
        check_before_sweep();
}

void verifier_check(enum cycle_point point)
{
    world_stop_with_cycle_lock(check, &point);
}

void verifier_start(const char *watched_type)
{
    /* The child of a fork repeats a start that had not returned. */
    if (watched)
        return;
    watched = os_map(WATCHED_ROOTS * sizeof *watched);
    if (!watched)
        os_die("cannot start: no address space is left for the verifier");
    store_checks_start();
    births_start();
    hidden_pointers_start();
    if (watched_type && !cycle_has_plain_stores())
        watch_start(watched_type);
}
