/* The calls for programs that switch stacks by their own means. */
#include "fibers/fiber.h"

#include <errno.h>

enum { FIRST_FRAME_BYTES = 512 };

struct mf_stack *mf_add_stack(void *start, size_t bytes)
{
    if (!start || bytes < FIRST_FRAME_BYTES || bytes > UINTPTR_MAX - (uintptr_t)start) {
        os_say("mf_add_stack: %zu bytes at %p is not a stack", bytes, start);
        errno = EINVAL;
        return NULL;
    }
    const char *high = (const char *)start + bytes;
    struct mf_stack *stack = fiber_add(start, high, high - FIRST_FRAME_BYTES, false);
    if (!stack)
        errno = ENOMEM;
    return stack;
}

struct mf_stack *mf_current_stack(void)
{
    return fiber_current();
}

void mf_switch_stack(struct mf_stack *to, void (*jump)(void *argument), void *argument)
{
    uint32_t state = to ? atomic_load_explicit(&to->state, memory_order_relaxed) : FIBER_FREE;
    if (unlikely(state != FIBER_SUSPENDED && state != FIBER_HELD) && (!to || to != fiber_current()))
        os_die("mf_switch_stack: the stack %s",
               state == FIBER_FREE ? "is not from mf_add_stack, or has been removed"
                                   : "is running on another thread");
    SAVE_REGISTERS();
    fiber_depart(to);
    jump(argument);
    fiber_arrive();
}

void mf_remove_stack(const void *start)
{
    fiber_remove(start);
}
