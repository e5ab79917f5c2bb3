/* The barriers of words that markers do not trace: weak references, and weak maps' entries. */
#ifndef MAYFLY_BARRIERS_WEAK_H
#define MAYFLY_BARRIERS_WEAK_H

#include "mutator/start.h"
#include "weak/references.h"

void weak_store_slow(uintptr_t *slot, uintptr_t value);
uintptr_t weak_load_slow(const uintptr_t *slot);

ALWAYS_INLINE void weak_store(uintptr_t *slot, uintptr_t value)
{
    /* The kernel tracks no page for these words, so they keep their barrier under plain stores. */
    if (unlikely(mf_needs_shading_(slot, value) || runtime.options.plain_stores))
        weak_store_slow(slot, value);
    __atomic_store_n(slot, value, __ATOMIC_RELEASE);
}

/* Gives 0 for what is dead. While marking is dirty, a round is still to come, and finds the value
 * among the thread's roots if the thread keeps it. The second load catches a value that was cleared
 * and swept since the first (rule 5). */
ALWAYS_INLINE uintptr_t weak_load(const uintptr_t *slot)
{
    uintptr_t value = mf_load_(slot);
    mf_keep_alive(value);
    unsigned word = marking_word();
    bool ending = condemned_in(word) &&
                  (word & (MARKING_CLEAN | MARKING_DONE) ||
                   atomic_load_explicit(&weak_rounds, memory_order_relaxed) >= TOLERATED_ROUNDS);
    if (unlikely((ending && points_to_colour(value, condemned_in(word))) ||
                 mf_load_(slot) != value))
        return weak_load_slow(slot);
    return value;
}

#endif
