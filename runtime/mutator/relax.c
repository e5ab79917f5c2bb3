/* Chooses the slots that the inline barrier skips between cycles: young ones, the thread's stack,
 * and the window, which takes a single test. */
#include "mutator/relax.h"

#include "collector/collector.h"
#include "fibers/fiber.h"
#include "mutator/start.h"
#include "os/modules.h"
#include "threads/thread.h"

/* Past this many, the program is likely an interpreter whose stack is a global. */
enum { MANY_GLOBAL_STORES = 256 };

/* The program's signal handlers may store at any point in between. */
static void set_window(struct os_range range)
{
    mf_this_thread_.window_bytes = 0;
    mf_this_thread_.minus_window = -range.start;
    mf_this_thread_.window_bytes = range.bytes;
}

static void relax_own_stack(void)
{
    struct os_stack stack = os_thread_stack(os_thread_self());
    mf_this_thread_.minus_stack = -(uintptr_t)stack.low;
    mf_this_thread_.stack_bytes = (size_t)(stack.high - stack.low);
}

void relax_barrier(const struct cell_class *class, const char *cell)
{
    struct mf_thread_ *fast = &mf_this_thread_;
    unsigned young_slots = fast->barrier >> MF_OWN_SLOTS_ & 0xff;
    if (!young_slots || condemned_in(marking_word()))
        return;
    fast->barrier |= young_slots << MF_OPEN_SLOTS_;
    /* Young cycles may skip a stack that is suspended. */
    if (!fast->stack_bytes && !thread_fibers.own && collector_may_remember_slots(&runtime.options))
        relax_own_stack();
    if (this_thread.marks.global_stores >= MANY_GLOBAL_STORES) {
        set_window(os_program_globals());
    } else if (class->pointers && (uintptr_t)cell + fast->minus_window >= fast->window_bytes) {
        struct extent gap = spans_gap_around(heap_block_at((size_t)(cell - heap.base))->first);
        if (gap.blocks)
            set_window((struct os_range){(uintptr_t)heap.base + (size_t)gap.first * BLOCK_BYTES,
                                         (size_t)gap.blocks * BLOCK_BYTES});
    }
}
