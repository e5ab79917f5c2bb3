/* Works out which memory is a thread's stack at the moment. */
#include "threads/stack.h"

#include "os/interrupt.h"
#include "os/memory.h"
#include "os/sanitizers.h"

/* For a thread that is running elsewhere, and left its own stack at an unknown depth. */
static void visit_whole(struct glibc_stack stack, os_range_fn *visit, void *context)
{
    size_t page = os_page_bytes();
    const char *low = stack.low;
    if (!os_is_mapped(low)) {
        low = (const char *)round_down((uintptr_t)stack.high - 1, page);
        while (low > stack.low && os_is_mapped(low - page))
            low -= page;
    }
    os_visit_touched(low, stack.high, visit, context);
}

static void visit_stacks(struct glibc_thread *owner, os_range_fn *visit_stack, void *context)
{
    const struct thread *thread = thread_of(owner);
    const char *pointer = thread->stack_pointer;
    struct glibc_stack own = glibc_stack_of(owner);
    /* A sigaltstack may be an array in the thread's own stack, with live frames below it. */
    const char *end = thread == &this_thread ? os_signal_stack_end() : thread->signal_stack_end;
    if (likely(!end && pointer >= own.low && pointer < own.high)) {
        visit_stack(pointer, own.high, context);
    } else {
        if (end)
            visit_stack(pointer, end, context);
        visit_whole(own, visit_stack, context);
    }
}

bool thread_visit_roots(struct glibc_thread *owner, os_range_fn *visit_stack,
                        os_range_fn *visit_locals, void *context)
{
    visit_stacks(owner, visit_stack, context);
    const struct thread *thread = thread_of(owner);
    void *fake_stack = thread == &this_thread ? sanitizers_fake_stack() : thread->fake_stack;
    if (unlikely(fake_stack))
        visit_stacks(owner, sanitizers_visit_fake_frames,
                     &(struct fake_frames){fake_stack, visit_stack, context});
    return glibc_visit_locals(owner, visit_locals, context);
}
