/* The asker's part in handshakes. One thread at a time may call these. They do not wait, with one
 * exception. A round must be repeated if a thread may have come and gone unseen during it (rule 7).
 * After several such "spoiled" rounds, the asker waits with the list of threads locked. */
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

/* Begins a round in which every thread answers `message`, or all but the dormant ones. */
void handshake_ask(uint32_t message, bool skips_dormant);

/* Whether the next poll is that exception, and keeps threads from coming and going meanwhile. */
bool handshake_will_wait(void);

/* Answers for parked threads until `deadline`, and signals those that are late, or all that have
 * not answered if `impatient`. Returns true once every thread has answered. */
bool handshake_poll(uint64_t deadline, bool impatient);

/* For when there are more threads than cores, and the heap has to wait for the round. If the round
 * is late, threads that have answered give up their cores for a moment. Only that gets one to a
 * laggard of low priority, since raising its priority takes a privilege. Returns false if a round
 * has only just begun, so that the caller may as well keep its own core. */
bool handshake_make_way(void);

/* Of the last round that ended. */
struct round handshake_last_round(void);

/* From any thread: whether one of the program's is neither parked nor known to be blocked. */
bool handshake_anyone_runs(void);

#endif
