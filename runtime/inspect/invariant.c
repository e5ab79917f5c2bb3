/* Walks the heap for edges that break the invariant; and mf_verify. */
#include <mayfly/inspect.h>

#include "inspect/invariant.h"

#include "collector/cycle.h"
#include "collector/features.h"
#include "grey/features_in_use.h"
#include "heap/written.h"
#include "inspect/colours.h"
#include "inspect/describe.h"
#include "inspect/greys.h"
#include "inspect/store_checks.h"
#include "inspect/world.h"
#include "weak/references.h"
#include "weak/trie.h"

enum { MOST_REPORTS = 10 };

struct check {
    violation_fn *visit;
    void *context;
    unsigned word;
    bool greys_are_known;
    struct greys greys;
};

/* The colours that a newborn, grey or black object may not point to. */
static unsigned forbidden_from(const struct check *check, size_t object, unsigned colour)
{
    unsigned condemned = condemned_in(check->word);
    if (colour & ANY_YOUNG)
        return condemned;
    if (check->greys_are_known && !bitmap_get(check->greys.bits, object / GRANULE))
        return white_in(check->word);
    return check->word & MARKING_DONE && !features_resurrect() ? condemned : 0;
}

/* Under plain stores, a written page is grey. That comes too late for what is dead. */
static bool will_be_rescanned(const struct check *check, size_t slot, size_t target)
{
    bool dead = check->word & MARKING_DONE && heap_paint_at(target) & condemned_in(check->word);
    return cycle_has_plain_stores() && !dead && written_counts(slot);
}

UNSANITIZED static inline void check_slot(const struct check *check, size_t slot,
                                          unsigned forbidden)
{
    uintptr_t word = *(const volatile mf_word_ *)(heap.base + slot);
    size_t offset = heap_offset_of(word);
    if (offset >= heap_top() || !(heap_colour_at(&offset) & forbidden))
        return;
    size_t target = world_object_of(word);
    if (target && !store_checks_excuse(heap.base + slot) &&
        !will_be_rescanned(check, slot, target) && !slot_is_in_stack(heap.base + slot))
        check->visit(slot, target, check->context);
}

UNSANITIZED static void check_object(const struct check *check, const struct block *span,
                                     size_t object, unsigned forbidden)
{
    if (span->pointers != UINT64_MAX) {
        for (uint64_t pointers = span->pointers; pointers;)
            check_slot(check, object + bitmap_pop(&pointers) * WORD, forbidden);
        return;
    }
    const struct layout *layout = span->class->layout;
    for (size_t word = 0, words = span_object_bytes(span) / WORD; word < words; word++)
        if (layout->conservative || layout_traces(layout, word))
            check_slot(check, object + word * WORD, forbidden);
}

static void check_span(const struct block *span, void *context)
{
    const struct check *check = context;
    unsigned condemned = condemned_in(check->word);
    unsigned sources = black_in(check->word) | (condemned ? ANY_YOUNG & ~condemned : 0);
    size_t bytes = span->class->bytes;
    size_t cells = span->pointers ? span->class->span_cells : 0;
    for (size_t object = span_offset(span); cells--; object += bytes) {
        unsigned colour = heap_paint_at(object);
        unsigned forbidden = colour & sources ? forbidden_from(check, object, colour) : 0;
        if (forbidden && heap_is_handed_out(object, colour))
            check_object(check, span, object, forbidden);
    }
}

void invariant_check(violation_fn *visit, void *context)
{
    struct check check = {visit, context, marking_word(), cycle_knows_all_grey(), {0}};
    if (!black_in(check.word))
        return;
    if (!greys_find(&check.greys))
        os_die("cannot verify the heap: no memory for a map of the grey set");
    world_visit_spans(check_span, &check);
    greys_free(&check.greys);
}

static void check_weak_span(const struct block *span, void *context)
{
    const struct check *check = context;
    if (span->class->layout != &layout_weak && span->class->layout != &layout_entry)
        return;
    unsigned condemned = condemned_in(check->word);
    size_t end = span_offset(span) + span->class->span_cells * span_object_bytes(span);
    for (size_t slot = span_offset(span); slot < end; slot += WORD)
        if (heap_colour_at(&(size_t){slot}) & ~condemned)
            check_slot(check, slot, condemned);
}

void invariant_check_weak(violation_fn *visit, void *context)
{
    if (features_use_any(WEAK_REFERENCES | WEAK_MAPS))
        world_visit_spans(
            check_weak_span,
            &(struct check){.visit = visit, .context = context, .word = marking_word()});
}

static void find_in_range(const struct root *root, void *wanted)
{
    if (root->kind == ROOT_RANGE && root->object == *(size_t *)wanted)
        *(size_t *)wanted = 0;
}

/* mf_qsort moves pointers without the barrier while a range holds them all, and markers may be at
 * work before that range has been scanned. */
static bool may_be_in_a_sort(size_t target)
{
    if (cycle_phase() == PHASE_ROOTS)
        world_visit_shared_roots(find_in_range, &target);
    return !target;
}

static void report(size_t slot, size_t target, void *count)
{
    if (may_be_in_a_sort(target))
        return;
    if (++*(size_t *)count <= MOST_REPORTS)
        os_say("mf_verify: %s points to the white %s; was it written without mf_store?",
               describe_slot(heap.base + slot).text, describe_object(target).text);
}

static void count_violations(void *count)
{
    invariant_check(report, count);
}

size_t mf_verify(void)
{
    size_t count = 0;
    world_stop(count_violations, &count);
    if (count > MOST_REPORTS)
        os_say("mf_verify: and %zu more", count - MOST_REPORTS);
    return count;
}
