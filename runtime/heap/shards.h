/* Each shard's lock, and its stock of free blocks. A young cycle's sweep leaves the blocks that it
 * frees with the shard that used them, which takes them again without the heap lock. To the block
 * allocator in pages.h, a block in stock is taken. */
#ifndef MAYFLY_HEAP_SHARDS_H
#define MAYFLY_HEAP_SHARDS_H

#include "heap/pages.h"

bool shards_start(void);

/* It guards the shard's stock, its lists of spans and its part of the sweep. It comes before the
 * heap lock, and is never taken in a signal handler, or with another shard's held. */
void shard_lock(unsigned shard);
void shard_unlock(unsigned shard);
/* Takes them all, and then the heap lock: no span is then freed or listed. */
void shards_lock_all(void);
void shards_unlock_all(void);

/* ---- With the shard's lock held ---- */

/* Frees the blocks of a huge page that have a bit in `bits`, after pages_forget_use. With `keep`,
 * they join the stock if there is room. */
void stock_give(unsigned shard, size_t page, uint64_t bits, bool keep);
/* As a sweep begins: gives up the stock if most of it went unused since the last, or with `all`. */
void stock_review(unsigned shard, bool all);

/* ---- With no lock held ---- */

/* Adjacent blocks from the stock, or none. A large object gets no prepared ones: they are resident
 * whether or not it touches them. */
struct extent stock_take(unsigned shard, size_t blocks, bool large);
/* These take blocks from the block allocator, and stock up with the rest of their huge page. The
 * first looks only in huge pages that the shard has used before. */
struct extent stock_refill_own(unsigned shard, size_t blocks);
struct extent stock_refill(unsigned shard, size_t blocks);
/* Gives all stocks to the block allocator, from which alone memory returns to the system. */
void stocks_empty(void);

#endif
