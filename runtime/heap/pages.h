/* Hands out blocks, lowest address first, and keeps the resident ones under the limit. */
#ifndef MAYFLY_HEAP_PAGES_H
#define MAYFLY_HEAP_PAGES_H

#include "heap/heap.h"

/* The share of the limit that is set aside for the grey set. */
enum { GREY_SHARE_OF_LIMIT = 64 };
/* A block's memory, with its share of the side tables. */
enum { BLOCK_COST = BLOCK_BYTES + BLOCK_GRANULES + sizeof(struct block) };

struct extent {
    uint32_t first, blocks;
};

bool pages_start(size_t reserved_bytes, size_t limit);

/* With the heap lock held. Takes from `least` to `most` adjacent blocks, or none at the limit. */
struct extent pages_take(size_t least, size_t most);
/* The same, but only blocks in memory that the thread's shard has used before. */
struct extent pages_take_own(size_t least, size_t most);
void pages_give(struct extent extent);

/* With the heap lock held. Releases pages of a span, and counts them as no longer resident. Once
 * the count has fallen, free blocks may be in excess of the limit. */
bool pages_trim(size_t offset, size_t bytes);
void pages_count_trimmed(ptrdiff_t more_bytes);
void pages_release_excess(void);

/* The calls below take the lock themselves, or need none. */

/* The shard that last started on the block's huge page, and whose cache is likely to hold it. */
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

/* Whether the next blocks that are taken will fault a huge page in. */
bool pages_running_low(void);
/* Faults in one more huge page of free blocks, unless another thread is doing so. */
bool pages_touch_ahead(void);
void pages_forget_after_fork(void);

/* Returns one stretch of free blocks to the system, unless at most `keep_bytes` are resident. */
bool pages_release_some(size_t keep_bytes);

#endif
