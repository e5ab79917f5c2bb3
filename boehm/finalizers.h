/* Where Boehm's finalizers get to run. */
#ifndef MAYFLY_BOEHM_FINALIZERS_H
#define MAYFLY_BOEHM_FINALIZERS_H

#include "common.h"

/* How many were ever registered. */
extern size_t finalizers_registered;

void finalizers_run_or_notify(void);

/* Runs the finalizers that are due; or, if the program runs them on demand, tells it. */
MF_INLINE_ void finalizers_poll(void)
{
    if (GET(finalizers_registered))
        finalizers_run_or_notify();
}

/* Gives the object a finalizer of the library's own, which runs at the first poll after its death
 * even if the program runs its own on demand. Returns false if memory runs out. */
bool finalizers_watch(void *object, struct mf_finalizer finalizer);
void finalizers_cancel(void *object);

/* The number that are waiting to be invoked. */
size_t finalizers_waiting(void);

/* In a stop: keeps what those need. */
void finalizers_mark(void);

#endif
