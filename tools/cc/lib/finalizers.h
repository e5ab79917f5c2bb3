/* Where Boehm's finalizers get to run. */
#ifndef MAYFLY_CC_FINALIZERS_H
#define MAYFLY_CC_FINALIZERS_H

#include <stdatomic.h>

/* Whether one was ever registered. */
extern atomic_bool mf_cc_has_finalizers;

/* Runs the finalizers that are due; or, if the program runs them on demand, tells it. */
void mf_cc_poll_finalizers(void);

#endif
