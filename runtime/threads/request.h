/* The one word in which the asker publishes what it wants of all threads: a handshake, or a
 * stop. */
#ifndef MAYFLY_THREADS_REQUEST_H
#define MAYFLY_THREADS_REQUEST_H

#include "os/cpu.h"
#include "os/system.h"

/* A ticket in the upper half and the collector's message in the lower. Only the asker writes it. */
extern struct request {
    _Alignas(CACHE_LINE) _Atomic uint64_t word;
} request;

/* Not a handshake: under this ticket, threads park until the word changes. */
#define STOP_TICKET UINT32_MAX

/* For the asker. The first begins a stop, and returns the request that it replaces. Unless `help`
 * is NULL, a thread that stops calls it before it sleeps. The second follows the next request. */
uint64_t request_stop(void (*help)(void));
void request_wake_stopped(void);

/* From any thread: whether a stop has been asked for, and has not ended. */
bool threads_are_stopping(void);

/* For a thread that has parked because of that: returns when the stop has ended. */
void threads_await_resumption(void);

#endif
