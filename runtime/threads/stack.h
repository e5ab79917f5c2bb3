/* The record of a stack that a thread runs on or has left. fibers/fiber.h makes and uses them. */
#ifndef MAYFLY_THREADS_STACK_H
#define MAYFLY_THREADS_STACK_H

#include "os/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>

enum fiber_state {
    FIBER_FREE,
    FIBER_SUSPENDED,
    FIBER_HELD, /* suspended, and being scanned */
    FIBER_RUNNING,
    FIBER_REMOVED, /* running, until its next switch frees the record */
};

/* Records are reused and never freed. But for the atomics, a record belongs to whoever has taken
 * it out of FIBER_SUSPENDED. */
struct mf_stack {
    const char *low, *high;
    const char *pointer; /* where its roots begin while it is suspended, registers included */
    void *_Atomic fake_stack;
    struct mf_stack *next_listed, *next_free;
    uint32_t number;
    _Atomic uint32_t state;
    uint32_t clean_for;  /* the ticket of a request since which it has been scanned */
    bool all_black;      /* it holds only black objects, or did before a full cycle began */
    bool is_weak;        /* it is no root, and lasts only while the object that holds it does */
    bool is_passed_over; /* by the last stop, and not scanned since */
    _Atomic bool listed;
};

ALWAYS_INLINE bool fiber_holds(const struct mf_stack *fiber, const char *pointer)
{
    return fiber && pointer >= fiber->low && pointer < fiber->high;
}

#endif
