/* What handshakes and stops do to the other threads, one thread at a time. */
#ifndef MAYFLY_THREADS_PEERS_H
#define MAYFLY_THREADS_PEERS_H

#include "threads/thread.h"

/* With the list of threads locked: the program's live thread after `owner`, the first if that is
 * NULL, or NULL at the end. */
struct os_thread *threads_next_of_program(struct os_thread *owner);
/* For a thread that has not started, or has ended: hands over its argument and its result. */
void thread_hand_over_its_pointers(struct os_thread *owner);
bool thread_is_busy(const struct thread *thread);
/* Whether it is neither parked nor known to be blocked. */
bool thread_is_running(struct thread *thread);

/* For the asker, with the list of threads locked. The first two act only on a thread that is
 * parked, and one that is running, and return whether they did. A thread that stays silent is
 * signalled again at growing intervals, and is reported in the end. */
bool thread_try_hold(struct thread *thread);
bool thread_signal(struct thread *thread, int id);
void thread_let_go(struct thread *thread);

/* Whether threads lately could not be listed, so that it is no use waiting for a round. */
bool threads_are_unlistable(void);

#endif
