/* Hands out blocks, lowest address first, and counts them against the limit. */
#ifndef MAYFLY_HEAP_PAGES_H
#define MAYFLY_HEAP_PAGES_H

#include "heap/free_map.h"

/* The share of the limit that is set aside for the grey set. */
enum { GREY_SHARE_OF_LIMIT = 64 };
/* A block's memory, with its share of the side tables. */
enum { BLOCK_COST = BLOCK_BYTES + BLOCK_GRANULES + sizeof(struct block) };
/* A buffer of this many blocks takes too long to zero when it is allocated. */
enum { SLOW_TO_ZERO = 4 * MIB / BLOCK_BYTES };

/* Before pages_start: lets objects hold machine code. */
void pages_allow_execution(void);
bool pages_start(size_t reserved_bytes, size_t limit);

/* ---- With the heap lock held ---- */

/* How far a search goes: to memory that the thread's shard has used before, to any that is
 * resident, or to all. */
enum take_from { OWN_BLOCKS, RESIDENT_BLOCKS, ANY_BLOCKS };

/* Takes adjacent blocks for small objects. It gives none at the limit, or if pages_grow must come
 * first. */
struct extent pages_take(size_t blocks, enum take_from from);
/* Takes up to `most` of a huge page's free blocks that are in memory, which the limit must allow,
 * and returns a bit for each. The page becomes the thread's shard's. */
uint64_t pages_take_rest(size_t page, size_t most);
/* Takes just these blocks, if they are all free and the limit allows. */
bool pages_take_exactly(struct extent extent);
void pages_give(struct extent extent);
/* The same for blocks that were PREPARED when they were taken, and have not been used. */
void pages_give_prepared(struct extent extent);
/* Frees blocks that were out of the map while their memory was worked on. */
void pages_put_back(struct extent extent, enum block_state state);

/* Counts pages of spans as no longer resident, or as resident again. */
void pages_count_trimmed(ptrdiff_t more_bytes);

/* ---- Without the heap lock ---- */

/* Takes the blocks for a large object, or none at the limit. If it can, it sets those that follow
 * aside, up to `room` in all. With `zeroed_ahead`, it prefers blocks that need no zeroing, and has
 * the next such buffer that dies zeroed in the background. */
struct extent pages_take_large(size_t blocks, size_t room, bool zeroed_ahead);

/* Resets the descriptors of blocks whose span has been freed. pages_give does so itself. */
void pages_forget_use(struct extent extent);

/* After a search for `blocks` has failed: makes more address space usable. Returns false if that
 * cannot help. */
bool pages_grow(size_t blocks);
/* Makes the address space usable up to the block `end`. */
bool pages_raise_top(size_t end);
/* How far ahead of need it does so. */
size_t pages_commit_step(void);

/* The shard that last stocked up from the block's huge page, and whose cache is likely to hold
 * it. */
unsigned pages_shard_of(size_t block);

/* The limit in force is less than the one asked for if the address space is. */
void pages_set_limit(size_t limit);
size_t pages_limit(void);
/* The most bytes that spans may cover, but for what is trimmed; and how many of them are left. */
size_t pages_capacity(void);
size_t pages_room(void);
size_t pages_taken_bytes(void);
/* Blocks in memory, free or not, without their side tables. */
size_t pages_resident_bytes(void);
/* Whether the limit has room for the rounding that huge pages bring. */
bool pages_may_be_huge(void);

#endif
