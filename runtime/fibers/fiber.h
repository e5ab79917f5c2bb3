/* The stacks that threads switch between. A thread's own is one of them once it has left it.
 *
 * A running stack is scanned by its thread's answers, and a suspended one by the collector: in a
 * full cycle, and otherwise only if it has run since. A thread that resumes a stack during marking
 * first scans it, unless that was done since the thread's last answer. So a switch never brings a
 * thread a white pointer that its last answer did not cover. */
#ifndef MAYFLY_FIBERS_FIBER_H
#define MAYFLY_FIBERS_FIBER_H

#include "threads/thread.h"

#define thread_fibers (this_thread.fibers)

/* ---- For a program's thread that is not busy ---- */

/* A suspended stack, in place of any that began at `low`. Returns NULL if memory runs out. */
struct mf_stack *fiber_add(const char *low, const char *high, const char *pointer, bool is_weak);
void fiber_remove(const char *low);
/* From now on, a stack that makecontext finds in an object of mf_alloc or mf_alloc_raw is weak. */
void fibers_allow_weak(void);
bool fiber_should_be_weak(const char *low);
/* The innermost stack that holds the address, or NULL. */
struct mf_stack *fiber_find(const char *pointer);
/* The stack that the caller is on, or NULL if that is unknown. */
struct mf_stack *fiber_current(void);

/* After SAVE_REGISTERS, just before a switch: suspends the caller's frames and takes up `to`, which
 * is NULL if unknown. After the switch, fiber_arrive lets go of the stack that was left. */
void fiber_depart(struct mf_stack *to);
void fiber_arrive(void);

/* ---- For the collector ---- */

/* How many records were ever made; they are numbered from 0. Its release publishes their
 * shelves. */
extern _Atomic size_t fibers_made;

/* The C library leaves a context's uc_flags alone, so it holds this plus its stack's number. */
#define CONTEXT_HINT UINT64_C(0x6d66737400000000)
/* makecontext leaves this at the top of a stack, by which the verifier knows one that has ended. */
#define STACK_TOP_MARK UINT64_C(0x6d66737474f09e37)

ALWAYS_INLINE size_t fibers_count(void)
{
    return atomic_load_explicit(&fibers_made, memory_order_acquire);
}

struct mf_stack *fiber_numbered(size_t number);

/* Takes the list of those that have been suspended since they were last taken. */
struct mf_stack *fibers_take_listed(void);
void fiber_list(struct mf_stack *fiber);

/* Returns the state that it found; if that is FIBER_SUSPENDED, the caller now holds the stack. */
enum fiber_state fiber_try_hold(struct mf_stack *fiber);
void fiber_let_go(struct mf_stack *fiber);
/* Visits the roots of a stack that nobody is running on. */
void fiber_visit(const struct mf_stack *fiber, os_range_fn *visit, void *context);

/* For fork, and for stopping the world. */
void fibers_lock(void);
void fibers_unlock(void);
void fibers_forget_after_fork(void);

#endif
