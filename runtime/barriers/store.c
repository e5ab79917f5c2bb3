/* The slow path of a store of one word, and the exported forms of the storing macros. */
#include "barriers/barrier.h"

#include "collector/coordinator.h"
#include "collector/schedule.h"
#include "fibers/fiber.h"
#include "grey/remembered.h"
#include "os/modules.h"
#include "os/sanitizers.h"

void (*barrier_check_store)(const volatile void *slot, uintptr_t value, enum value_kind);

void barrier_count_grey(struct mark_buffer *marks)
{
    bool passed = schedule_count_grey(marks->uncounted);
    marks->uncounted = 0;
    /* By default the threshold is high, and the thread's next allocation is soon enough. */
    if (passed && runtime.options.grey_threshold)
        coordinator_ring();
    else if (passed)
        coordinator_rouse();
}

static NOINLINE bool is_in_own_stack(const char *slot)
{
    const char *here = __builtin_frame_address(0);
    struct os_stack stack = os_thread_stack(os_thread_self());
    /* On a fiber that lies in it, the frames above are suspended, and young cycles may skip
     * them. */
    return here >= stack.low && slot >= here && slot < stack.high &&
           thread_fibers.current == thread_fibers.own;
}

static NOINLINE bool make_globals_grey(struct mark_buffer *marks, uintptr_t slot)
{
    struct os_range globals = os_program_globals();
    if (slot - globals.start >= globals.bytes)
        return false;
    remembered_add_globals(this_thread.allocator.young);
    marks->global_stores += marks->global_stores < UINT16_MAX;
    return true;
}

/* A young value needs no shading if the next cycle will look at the slot. Returns whether it
 * will. */
ALWAYS_INLINE bool leave_to_next_cycle(struct mark_buffer *marks, unsigned word, unsigned colour,
                                       const volatile void *slot, unsigned slot_colour)
{
    unsigned young = this_thread.allocator.young;
    if (colour != young || young & condemned_in(word))
        return false;
    if (slot_colour == FREE)
        return is_in_own_stack((const char *)slot) || make_globals_grey(marks, (uintptr_t)slot);
    return slot_colour == black_in(word) && marks == &this_thread.marks && !marks->slots_are_full &&
           !(word & MARKING_IGNORES_NEWBORNS) &&
           remembered_add(marks, &this_thread.recent_slots, young,
                          (uintptr_t)slot - (uintptr_t)heap.base);
}

static NOINLINE void slow_path(const volatile void *slot, uintptr_t value, enum value_kind kind)
{
    size_t offset = heap_offset_of(value);
    if (offset >= heap_top()) {
        if (unlikely(barrier_check_store))
            barrier_check_store(slot, value, kind);
        return;
    }
    struct mark_buffer spare = {0};
    struct mark_buffer *marks = barrier_enter(&spare);
    unsigned word = marking_word();
    unsigned colour = heap_colour_at(&offset), slot_colour = colour_of_slot(slot);
    if (!(word & MARKING_REMEMBERS_SLOTS) ||
        !leave_to_next_cycle(marks, word, colour, slot, slot_colour))
        barrier_shade(marks, word, offset, colour, slot_colour);
    if (unlikely(barrier_check_store))
        barrier_check_store(slot, value, kind);
    barrier_leave(marks);
}

/* The inline test cannot see the colour inside a sparse object, as for a cursor into a text. */
ALWAYS_INLINE bool is_inside_black(uintptr_t value)
{
    size_t offset = heap_offset_of(value);
    return offset < heap_top() && heap_paint_at(offset) == FREE &&
           heap_colour_at(&offset) & mf_safe_colours_(mf_this_thread_.barrier, FREE);
}

void mf_shade_pointer_(const volatile void *slot, uintptr_t value)
{
    if (!is_inside_black(value))
        slow_path(slot, value, SURELY_A_POINTER);
}

void mf_shade_word_(const volatile void *slot, uintptr_t value)
{
    if (!is_inside_black(value))
        slow_path(slot, value, MAYBE_A_POINTER);
}

void mf_store_word_slow_(volatile void *slot, uintptr_t value)
{
    mf_shade_word_(slot, value);
    *(volatile mf_word_ *)slot = value;
}

bool mf_cas_slow_(volatile void *slot, void *expected, uintptr_t desired)
{
    uintptr_t found = *(mf_word_ *)expected;
    sanitizers_release(slot);
    mf_shade_pointer_(slot, desired);
    bool swapped = mf_swap_if_(slot, &found, desired);
    sanitizers_acquire(slot);
    if (!swapped)
        mf_store_word_slow_(expected, found);
    return swapped;
}

void(mf_store)(void *slot, const void *value)
{
    sanitizers_release(slot);
    mf_store_(slot, (uintptr_t)value);
}

void *(mf_load)(const void *slot)
{
    void *value = (void *)mf_load_(slot);
    sanitizers_acquire(slot);
    return value;
}

bool(mf_cas)(void *slot, void *expected, const void *desired)
{
    sanitizers_release(slot);
    bool swapped = mf_cas_(slot, expected, (uintptr_t)desired);
    sanitizers_acquire(slot);
    return swapped;
}

void *(mf_exchange)(void *slot, const void *value)
{
    sanitizers_release(slot);
    void *old = (void *)mf_exchange_(slot, (uintptr_t)value);
    sanitizers_acquire(slot);
    return old;
}
