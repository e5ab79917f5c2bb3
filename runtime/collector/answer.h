/* What a thread does when it answers a handshake. A message carries the whole state that threads
 * should be in, so a new thread needs only the latest. */
#ifndef MAYFLY_COLLECTOR_ANSWER_H
#define MAYFLY_COLLECTOR_ANSWER_H

#include "threads/thread.h"

/* A message has the safe values and the young colour where mf_thread_.barrier has, and these. */
enum {
    BARRIER_ON = 1 << 16,
    CHECK_STORES = 1 << 17, /* every store of a collected pointer takes the slow path */
    SHADE_ROOTS = 1 << 18,
    MARK_AHEAD = 1 << 19, /* step 5: whoever finds something marks on from it for a while */
    FULL_CYCLE = 1 << 20,
};

bool answer(struct os_thread *owner, uint32_t message, enum answer_place place);
void answer_hand_over(const void *pointer);

/* For the asker, when it starts a cycle. */
void answers_begin_cycle(bool full);
/* The bytes of roots that threads have scanned since then. */
size_t answers_root_bytes(void);

#endif
