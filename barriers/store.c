/* The slow path of a store of one word, and the exported forms of the storing macros. */
#include "barrier.h"

#include "collector/coordinator.h"
#include "collector/schedule.h"

void (*barrier_check_store)(const volatile void *slot, uintptr_t value, enum claim_kind);

void barrier_count_grey(struct shader *shader)
{
    bool passed = schedule_count_grey(shader->uncounted);
    shader->uncounted = 0;
    /* By default the threshold is high, and the thread's next allocation is soon enough. */
    if (passed && runtime.options.grey_threshold)
        coordinator_ring();
    else if (passed)
        coordinator_rouse();
}

ALWAYS_INLINE void guard(const volatile void *slot, uintptr_t value, enum claim_kind kind)
{
    size_t offset = heap_offset_of(value);
    if (offset >= heap_top()) {
        if (unlikely(barrier_check_store))
            barrier_check_store(slot, value, kind);
        return;
    }
    struct shader spare = {0};
    struct shader *shader = barrier_enter(&spare);
    barrier_shade(shader, marking_word(), offset, colour_of_slot(slot));
    if (unlikely(barrier_check_store))
        barrier_check_store(slot, value, kind);
    barrier_leave(shader);
}

void mf_shade_pointer_(const volatile void *slot, uintptr_t value)
{
    guard(slot, value, SURELY_A_POINTER);
}

void mf_shade_word_(const volatile void *slot, uintptr_t value)
{
    guard(slot, value, MAYBE_A_POINTER);
}

void(mf_store)(void *slot, const void *value)
{
    mf_store_(slot, (uintptr_t)value);
}

void *(mf_load)(const void *slot)
{
    return (void *)mf_load_(slot);
}

bool(mf_cas)(void *slot, void *expected, const void *desired)
{
    return mf_cas_(slot, expected, (uintptr_t)desired);
}

void *(mf_exchange)(void *slot, const void *value)
{
    return (void *)mf_exchange_(slot, (uintptr_t)value);
}
