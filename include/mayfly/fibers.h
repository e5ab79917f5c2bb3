/* Stacks other than a thread's own. Part of <mayfly.h>; docs/runtimes.md tells more.
 *
 * makecontext, swapcontext and setcontext need none of these calls, but for mf_remove_stack. */
#ifndef MAYFLY_FIBERS_H
#define MAYFLY_FIBERS_H

#include <mayfly.h>

#ifdef __cplusplus
extern "C" {
#endif

struct mf_stack;

/* Makes the memory a fiber's stack, and so a root. Lay out the first frame, in its top 512 bytes,
 * before this call. Returns NULL with errno set to EINVAL or ENOMEM if it cannot. */
MF_API struct mf_stack *mf_add_stack(void *start, size_t bytes);

/* The stack that the caller is running on, be it a fiber's or the thread's own. */
MF_API struct mf_stack *mf_current_stack(void);

/* Calls `jump(argument)`, which must switch to `to`. Returns when `jump` does, on whichever thread
 * switched back. */
MF_API void mf_switch_stack(struct mf_stack *to, void (*jump)(void *argument), void *argument);

/* Call this before freeing a stack from mf_add_stack, or one from makecontext whose function has
 * not returned. It does nothing if no stack starts there. */
MF_API void mf_remove_stack(const void *start);

#ifdef __cplusplus
}
#endif

#endif
