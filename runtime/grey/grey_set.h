/* The grey sets: lock-free stacks of chunks. There is one for each young colour, holding what the
 * cycle that condemns that colour must scan. Every call is safe in a signal handler. */
#ifndef MAYFLY_GREY_GREY_SET_H
#define MAYFLY_GREY_GREY_SET_H

#include "grey/chunk.h"

#include <stdint.h>

void grey_set_start(void);

void grey_push(unsigned parity, struct chunk *chunk);

/* Takes a chunk from the thread's own shard, or from any if it may `steal`; or returns NULL. The
 * set does not count as drained until the taker calls grey_return, which frees the chunk if it is
 * empty and pushes it back if not. */
struct chunk *grey_take(unsigned parity, bool steal);
void grey_return(unsigned parity, struct chunk *chunk);

/* No chunk is in the set or in a marker's hands (rule 12). */
bool grey_is_drained(unsigned parity);
/* Some chunk is in the set; a hint. */
bool grey_has_work(unsigned parity);

/* Records that an object was painted black and found no room in a chunk. */
void grey_overflow(unsigned parity);
bool grey_has_overflowed(unsigned parity);
/* Returns whether that happened since the last call. */
bool grey_take_overflow(unsigned parity);

/* Empties both sets. Returns false if a late marker still holds a chunk. */
bool grey_drop(void);
/* For the child of a fork, where nobody will return what they hold. */
void grey_forget_holders(void);

/* Visits each chunk in a set that nobody is changing. */
void grey_visit(unsigned parity, void (*visit)(const struct chunk *, void *), void *context);

#endif
