/* Works out which memory is a thread's stack at the moment. */
#include "collector/thread_roots.h"

#include "fibers/fiber.h"
#include "os/context.h"
#include "os/interrupt.h"
#include "os/memory.h"
#include "os/sanitizers.h"

#define DEEPEST_UNKNOWN_STACK (256 * KIB)
#define DEEPEST_TOLD_STACK GIB

/* For a thread that is running elsewhere, and left its own stack at an unknown depth. */
static void visit_whole(struct os_stack stack, os_range_fn *visit, void *context)
{
    size_t page = os_page_bytes();
    const char *low = stack.low;
    if (!os_is_mapped(low)) {
        low = (const char *)round_down((uintptr_t)stack.high - 1, page);
        while (low > stack.low && os_is_mapped(low - page))
            low -= page;
    }
    /* Java keeps guard pages of its own inside a stack. */
    while (low < stack.high && !os_is_readable(low))
        low += page;
    os_visit_touched(low, stack.high, visit, context);
}

/* A stack that nobody has told of ends with its collected object, or at a page that is
 * unreadable. */
static const char *guess_end(const char *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    if (object)
        return heap.base + object + span_object_bytes(heap_span_at(object));
    const char *end = (const char *)round_up((uintptr_t)pointer + 1, os_page_bytes());
    while ((size_t)(end - pointer) < DEEPEST_UNKNOWN_STACK && os_is_readable(end))
        end += os_page_bytes();
    return end;
}

static bool holds(struct os_stack stack, const char *pointer)
{
    return pointer >= stack.low && pointer < stack.high;
}

/* The end that the program has given for the stack that `pointer` is in, unless it has plainly
 * given that of another. */
static const char *told_end(const struct thread *thread, struct os_stack own, const char *pointer)
{
    const char *end = thread->told_stack_end ? *thread->told_stack_end : NULL;
    bool spans_own = pointer < own.low && end > own.low;
    return !spans_own && (size_t)(end - pointer) <= DEEPEST_TOLD_STACK ? end : NULL;
}

static void visit_stacks(struct os_thread *owner, os_range_fn *visit, void *context)
{
    const struct thread *thread = thread_of(owner);
    const struct fibers_of_thread *fibers = &thread->fibers;
    const struct mf_stack *fiber = fibers->current;
    const char *pointer = thread->stack_pointer;
    struct os_stack own = os_thread_stack(owner);
    /* A sigaltstack may be an array in the thread's own stack, with live frames below it. */
    const char *end = thread == &this_thread ? os_signal_stack_end() : thread->signal_stack_end;
    struct os_stack_switch moved = thread->stack_switch;
    if (unlikely(holds((struct os_stack){moved.low, moved.high}, pointer))) {
        visit(pointer, moved.high, context);
        pointer = moved.left_at;
        end = NULL;
    }
    if (unlikely(end)) {
        visit(pointer, end, context);
        visit_whole(fiber != fibers->own && fiber ? (struct os_stack){fiber->low, fiber->high}
                                                  : own,
                    visit, context);
    } else if (unlikely(holds(fibers->left, pointer))) {
        visit(pointer, fibers->left.high, context);
        if (fiber)
            fiber_visit(fiber, visit, context);
    } else if (fiber_holds(fiber, pointer)) {
        visit(pointer, fiber->high, context);
    } else if (likely(holds(own, pointer))) {
        visit(pointer, own.high, context);
    } else if (told_end(thread, own, pointer)) {
        visit(pointer, told_end(thread, own, pointer), context);
    } else {
        visit(pointer, guess_end(pointer), context);
        visit_whole(own, visit, context);
    }
    /* The stack may be a collected object. */
    if (fiber)
        visit((const char *)&fiber->low, (const char *)(&fiber->low + 1), context);
}

bool thread_visit_roots(struct os_thread *owner, os_range_fn *visit_stack,
                        os_range_fn *visit_locals, void *context)
{
    visit_stacks(owner, visit_stack, context);
    const struct thread *thread = thread_of(owner);
    void *fake_stack = thread == &this_thread ? sanitizers_fake_stack() : thread->fake_stack;
    if (unlikely(fake_stack))
        visit_stacks(owner, sanitizers_visit_fake_frames,
                     &(struct fake_frames){fake_stack, visit_stack, context});
    visit_locals((const char *)thread, (const char *)thread + THREAD_HOT_BYTES, context);
    return os_thread_visit_locals(owner, thread->interrupted, visit_locals, context);
}
