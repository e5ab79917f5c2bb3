/* Weak references, and the slow paths of weak words. */
#include "barriers/weak.h"

#include "barriers/barrier.h"
#include "collector/assist.h"
#include "grey/features_in_use.h"
#include "mutator/allocate.h"

#define FIRST_HELP (50 * MICROSECOND)

void weak_store_slow(uintptr_t *slot, uintptr_t value)
{
    struct mark_buffer spare = {0};
    struct mark_buffer *marks = barrier_enter(&spare);
    if (!points_to_colour(value, barrier_safe_colours(marking_word(), colour_of_slot(slot))))
        shade_new_root(marks, value);
    if (unlikely(barrier_check_store))
        barrier_check_store(slot, value, A_WEAK_POINTER);
    barrier_leave(marks);
}

static NOINLINE uintptr_t load_while_busy(const uintptr_t *slot, struct mark_buffer *marks)
{
    for (;;) {
        unsigned word = marking_word();
        uintptr_t value = mf_load_(slot);
        size_t offset = heap_offset_of(value);
        unsigned colour = offset < heap_top() ? heap_colour_at(&offset) : FREE;
        if (mf_load_(slot) != value)
            continue;
        if (!(colour & condemned_in(word)) || !(word & (MARKING_CLEAN | MARKING_DONE)))
            return value;
        return shade(marks, word, offset, colour) ? value : 0;
    }
}

/* Once a round, and for longer each time, so that the help comes to outlast a round. */
static void help_if_stuck(void)
{
    uint64_t rounds = atomic_load_explicit(&weak_rounds, memory_order_relaxed);
    uint32_t ticket = atomic_load_explicit(&this_thread.answered, memory_order_relaxed);
    if (rounds < TOLERATED_ROUNDS || this_thread.helped_after == ticket ||
        marking_word() & MARKING_DONE)
        return;
    rounds -= TOLERATED_ROUNDS - 1;
    assist_end_marking(rounds * rounds * FIRST_HELP);
    this_thread.helped_after = ticket;
}

uintptr_t weak_load_slow(const uintptr_t *slot)
{
    struct mark_buffer spare = {0};
    struct mark_buffer *marks = barrier_enter(&spare);
    if (marks != &spare)
        help_if_stuck();
    uintptr_t value = load_while_busy(slot, marks);
    barrier_leave(marks);
    return value;
}

struct mf_weak *mf_weak_array_new(size_t count)
{
    features_use(WEAK_REFERENCES);
    return allocate(&layout_weak, count <= SIZE_MAX / WORD ? count * WORD : SIZE_MAX);
}

struct mf_weak *mf_weak_new(const void *target)
{
    struct mf_weak *weak = mf_weak_array_new(1);
    if (weak)
        weak_store(&weak->target_, (uintptr_t)target);
    return weak;
}

void *mf_weak_get(const struct mf_weak *weak)
{
    uintptr_t target = weak_load(&weak->target_);
    return target == weak_tombstone() ? NULL : (void *)target;
}

void mf_weak_set(struct mf_weak *weak, const void *target)
{
    size_t object = heap_object_of((uintptr_t)weak);
    if (unlikely(!object || heap_span_at(object)->class->layout != &layout_weak))
        os_die("mf_weak_set: %p is not from mf_weak_new or mf_weak_array_new", (void *)weak);
    weak_store(&weak->target_, (uintptr_t)target);
}

bool mf_weak_is_unset(const struct mf_weak *weak)
{
    return !mf_load_(&weak->target_);
}
