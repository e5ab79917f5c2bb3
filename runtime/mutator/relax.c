/* Chooses the slots that the inline barrier skips between cycles: young ones, the thread's stack,
 * and the window, which takes a single test. */
#include "mutator/relax.h"

#include "collector/collector.h"
#include "fibers/fiber.h"
#include "mutator/start.h"
#include "os/modules.h"
#include "threads/thread.h"

/* So many stores into globals, or remembered slots side by side, suggest an interpreter's stack. */
enum { MANY_GLOBAL_STORES = 256, MANY_SLOTS = 6 };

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

/* Such a stack takes more stores than new objects do. The slots that are written most often are
 * remembered first. */
static struct os_range interpreter_stack(void)
{
    const struct mark_buffer *marks = &this_thread.marks;
    if (marks->global_stores >= MANY_GLOBAL_STORES)
        return os_program_globals();
    struct os_range stretch = {0};
    if (marks->first_slot)
        stretch = remembered_stretch(marks->first_slot, this_thread.allocator.young);
    return stretch.bytes >= MANY_SLOTS * WORD ? stretch : (struct os_range){0};
}

static struct os_range young_blocks_around(const char *cell)
{
    struct extent gap = spans_gap_around(heap_block_at((size_t)(cell - heap.base))->first);
    return (struct os_range){(uintptr_t)heap.base + (size_t)gap.first * BLOCK_BYTES,
                             (size_t)gap.blocks * BLOCK_BYTES};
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
    struct os_range window = interpreter_stack();
    if (!window.bytes && class->pointers &&
        (uintptr_t)cell + fast->minus_window >= fast->window_bytes)
        window = young_blocks_around(cell);
    if (window.bytes)
        set_window(window);
}
