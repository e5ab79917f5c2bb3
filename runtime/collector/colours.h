/* Which of the two young colours new objects get, and which of the two blacks marks them. Only the
 * holder of the cycle lock may call these. */
#ifndef MAYFLY_COLLECTOR_COLOURS_H
#define MAYFLY_COLLECTOR_COLOURS_H

#include <stdbool.h>

unsigned colours_young(void);
unsigned colours_black(void);

/* Publishes the marking word of a new cycle, with the given MARKING_ flags. A full cycle condemns
 * the black too and takes the other, which whitens the heap without touching it. */
void colours_condemn(bool full, unsigned flags);
/* Takes the other young colour. Each thread follows when it is next answered for. */
void colours_flip(void);

#endif
