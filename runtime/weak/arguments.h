/* Decides about the arguments of finalizers whose objects seem to be dead. One that leads back to
 * its object dies with it. Any other is marked, so that it is intact when the finalizer runs, with
 * its weak references and its own finalizer. For the holder of the cycle lock. */
#ifndef MAYFLY_WEAK_ARGUMENTS_H
#define MAYFLY_WEAK_ARGUMENTS_H

#include "grey/shade.h"

/* Adds a condemned object whose argument is condemned too. Returns false if memory runs out. */
bool arguments_add(size_t object);
/* Forgets the objects that were added. */
void arguments_forget(void);

/* Shades the arguments that do not lead back, and returns true when it has decided about all. */
bool arguments_shade_some(struct mark_buffer *marks, uint64_t deadline);

#endif
