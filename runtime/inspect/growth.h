/* Tells the log which word of which stack holds much of a growing heap. A conservative scan cannot
 * know that such a word is stale, but the program's author can. */
#ifndef MAYFLY_INSPECT_GROWTH_H
#define MAYFLY_INSPECT_GROWTH_H

/* With the cycle lock, outside any stop. Each time live data has doubled, it stops the threads for
 * a look at their stacks. */
void growth_explain_if_due(void);

#endif
