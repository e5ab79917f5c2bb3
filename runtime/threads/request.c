/* Keeps the request, and lets stopped threads sleep on it. */
#include "threads/request.h"

#include "os/interrupt.h"

struct request request;

/* The exchange of the request publishes it. */
static void (*_Atomic helper)(void);

bool threads_are_stopping(void)
{
    return atomic_load(&request.word) >> 32 == STOP_TICKET;
}

static _Atomic uint32_t *ticket_half(void)
{
    return (_Atomic uint32_t *)&request.word + 1;
}

void threads_await_resumption(void)
{
    void (*help)(void) = atomic_load(&helper);
    if (help)
        help();
    while (threads_are_stopping())
        os_wait_for_thread(ticket_half(), STOP_TICKET, FOREVER);
}

uint64_t request_stop(void (*help)(void))
{
    atomic_store(&helper, help);
    return atomic_exchange(&request.word, (uint64_t)STOP_TICKET << 32);
}

void request_wake_stopped(void)
{
    os_wake(ticket_half(), UINT32_MAX);
}
