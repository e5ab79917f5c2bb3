/* The asker's part in handshakes. One thread at a time may call these. They do not wait, but for a
 * round that threads which come and go have spoiled several times. */
#ifndef MAYFLY_THREADS_HANDSHAKE_H
#define MAYFLY_THREADS_HANDSHAKE_H

#include "threads/thread.h"

struct round {
    unsigned threads; /* the program's */
    unsigned running; /* those that were not parked or blocked */
    unsigned signals;
    bool lost_thread; /* one may have ended unheard, and its result been missed */
};

/* Sets the message for threads that have not yet been asked anything. */
void handshake_start(uint32_t message);

/* Begins a round in which every thread answers `message`. */
void handshake_ask(uint32_t message);

/* Answers for parked threads until `deadline`, and signals those that are late, or all that have
 * not answered if `impatient`. Returns true once every thread has answered. */
bool handshake_poll(uint64_t deadline, bool impatient);

/* Of the last round that ended. */
struct round handshake_last_round(void);

/* From any thread: whether this thread, or one of the program's, is neither parked nor known to be
 * blocked. */
bool handshake_finds_running(struct thread *thread);
bool handshake_anyone_runs(void);

#endif
