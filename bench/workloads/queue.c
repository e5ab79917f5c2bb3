/* A long ring of messages, in which every message lives a while and none dies young. An operation
 * delivers the oldest and adds a new one. */
#include "message.h"

enum { MESSAGES = 10000000, QUEUED = 500000, STEP_MESSAGES = 32 };

void run_queue(struct thread *thread)
{
    size_t length = live_share(thread, QUEUED), messages = work_share(thread, MESSAGES);
    struct message **ring = NEW_POINTERS(length);
    for (size_t i = 0; i < length; i++)
        STORE(&ring[i], new_message(thread, i));
    start_timing(thread);
    for (size_t i = 0, oldest = 0; i < messages; i++) {
        deliver(thread, ring[oldest]);
        STORE(&ring[oldest], new_message(thread, length + i));
        oldest = oldest + 1 == length ? 0 : oldest + 1;
        end_operation(thread, i, STEP_MESSAGES);
    }
    stop_timing(thread);
    for (size_t i = 0; i < length; i++)
        deliver(thread, ring[i]);
    FREE(ring);
}
