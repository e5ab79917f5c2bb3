/* Tells the log which word of which stack holds much of a growing heap. A conservative scan cannot
 * know that such a word is stale, but the program's author can. */
#ifndef MAYFLY_INSPECT_GROWTH_H
#define MAYFLY_INSPECT_GROWTH_H

/* With the baton. It stops the world for a search of the heap, each time live data has doubled. */
void growth_explain_if_due(void);

#endif
