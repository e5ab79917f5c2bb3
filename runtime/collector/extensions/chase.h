/* A slow marker that knows which entries of weak maps wait for each object that it marks. It takes
 * a chain of any length in one go, and spares the fast marker a test. For the holder of the baton.
 */
#ifndef MAYFLY_COLLECTOR_CHASE_H
#define MAYFLY_COLLECTOR_CHASE_H

#include "collector/extensions/trie.h"

/* Returns false if there is no memory for an index of that many entries. */
bool chase_begin(size_t entries);
void chase_await(uintptr_t key, const struct trie_entry *entry);
/* Marks what `word` points to, if that is condemned. */
void chase_from(uintptr_t word);
/* Returns true when the chase is over. */
bool chase_some(uint64_t deadline);

/* Whether it may hold grey objects, which are in no grey set. */
bool chase_is_on(void);

#endif
