/* What the barrier's slow paths share. */
#ifndef MAYFLY_BARRIERS_BARRIER_H
#define MAYFLY_BARRIERS_BARRIER_H

#include "mutator/start.h"
#include "threads/thread.h"

/* How sure a slow path is that a value is meant as a pointer. */
enum value_kind { SURELY_A_POINTER, MAYBE_A_POINTER, A_WEAK_POINTER };

/* Set by the verifier, and otherwise NULL. It is told of each store of an address in the heap,
 * after the shading. */
extern void (*barrier_check_store)(const volatile void *slot, uintptr_t value, enum value_kind);
/* Counted only under the verifier: not 0 if code with no barrier, such as qsort, may have written
 * pointers that the barrier has yet to see. */
extern _Atomic size_t barrier_foreign_writers;

/* The program's signal handlers may store pointers, also while their thread is busy. Such a store
 * uses a mark buffer of its own, which the caller provides zeroed. */
ALWAYS_INLINE struct mark_buffer *barrier_enter(struct mark_buffer *spare)
{
    if (unlikely(this_thread.busy)) {
        thread_unpark();
        return spare;
    }
    thread_enter();
    return &this_thread.marks;
}

void barrier_count_grey(struct mark_buffer *marks);

ALWAYS_INLINE void barrier_leave(struct mark_buffer *marks)
{
    if (unlikely(marks != &this_thread.marks)) {
        mark_buffer_report(marks);
        return;
    }
    if (unlikely(marks->uncounted >= runtime.grey_step))
        barrier_count_grey(marks);
    thread_leave();
}

/* The colour of the object that holds `slot`; FREE if it is outside the heap. */
ALWAYS_INLINE unsigned colour_of_slot(const volatile void *slot)
{
    size_t offset = (uintptr_t)slot - (uintptr_t)heap.base;
    return offset < heap_top() ? heap_colour_at(&offset) : FREE;
}

/* The colours that a slow path may leave alone in the slot. The thread's own `barrier` will not do,
 * since under the verifier that sends every store here. */
ALWAYS_INLINE unsigned barrier_safe_colours(unsigned word, unsigned slot_colour)
{
    return (uint8_t)mf_safe_colours_(black_in(word) << MF_SAFE_VALUES_ | this_thread.allocator.young
                                                                             << MF_OWN_SLOTS_,
                                     slot_colour);
}

/* The value is at `offset`, and its colour was read after `word`. */
ALWAYS_INLINE void barrier_shade(struct mark_buffer *marks, unsigned word, size_t offset,
                                 unsigned colour, unsigned slot_colour)
{
    if (!(colour & barrier_safe_colours(word, slot_colour)))
        shade(marks, word, offset, colour);
}

#endif
