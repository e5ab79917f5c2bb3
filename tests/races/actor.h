/* A second thread that a test holds at a chosen place while it moves the collector on. */
#ifndef MAYFLY_TESTS_ACTOR_H
#define MAYFLY_TESTS_ACTOR_H

#include "collector/cycle.h"
#include "os/pause.h"

/* Starts `script`, and returns once it has reached `point` or called actor_hold. */
void actor_start(void *(*script)(void), enum pause_point point);
/* Lets it run until it calls actor_hold again, or has ended. */
void actor_resume(void);
/* Lets it run to its end, joins it, and returns its result. */
void *actor_finish(void);

/* For the script. While it is busy, nobody can answer for it. */
void actor_hold(void);

void step_until(enum phase phase);
/* Does all that can be done without the actor's help, up to the end of the cycle. */
void step_while_possible(void);

#endif
