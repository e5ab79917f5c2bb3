/* Players on fibers, which any thread may resume. While one is suspended, its stack is all that
 * keeps the objects in its hand. */
#ifndef MAYFLY_TESTS_FIBERS_H
#define MAYFLY_TESTS_FIBERS_H

#include "property/actions.h"

void fibers_open(uint64_t seed);
/* Lets a fiber act a few times, unless another thread is running it. */
void resume_a_fiber(struct player *player);
/* Runs each to its end. */
void fibers_close(void);

#endif
