/* A shard's stock of free blocks is a short sorted array of huge pages, each with a bit for every
 * block that is in stock. */
#include "heap/shards.h"

#include "heap/bitmap.h"
#include "os/assert.h"
#include "os/memory.h"

#include <string.h>

enum {
    MOST_PAGES = 64,
    MOST_BLOCKS = 16 * MIB / BLOCK_BYTES,
    /* All stocks together hold no more than this share of the room that is left under the limit. */
    SHARE_OF_ROOM = 8,
};

struct stocked_page {
    size_t page;
    uint64_t bits;
    uint64_t prepared; /* those of them that were PREPARED when they were stocked */
};

struct shard {
    _Alignas(CACHE_LINE) _Atomic bool locked;
    _Atomic size_t blocks; /* in stock; may be peeked at */
    size_t used;           /* taken since the last review */
    size_t page_count;
    struct stocked_page pages[MOST_PAGES]; /* the highest first */
};

/* Mapped, so that it is not scanned with the globals, and costs nothing for absent cores. */
static struct shard *shards;

bool shards_start(void)
{
    return (shards = os_map(SHARDS * sizeof *shards));
}

/* The holder may have lost its core to the waiter, even to one of higher priority. */
static NOINLINE void wait_for(_Atomic bool *locked)
{
    enum { SPINS = 200, YIELDS = 50 };
    for (unsigned tries = 0; atomic_load_explicit(locked, memory_order_relaxed); tries++) {
        if (tries < SPINS)
            os_relax();
        else if (tries < SPINS + YIELDS)
            os_yield();
        else
            os_sleep(50 * MICROSECOND);
    }
}

/* Unlike a mutex, this one is released by a plain store, with which the acquire pairs. */
NOINLINE void shard_lock(unsigned shard)
{
    sanitizers_hide(true);
    while (unlikely(atomic_exchange_explicit(&shards[shard].locked, true, memory_order_acquire)))
        wait_for(&shards[shard].locked);
}

void shard_unlock(unsigned shard)
{
    atomic_store_explicit(&shards[shard].locked, false, memory_order_release);
    sanitizers_hide(false);
}

void shards_lock_all(void)
{
    for (unsigned shard = 0; shard < SHARDS; shard++)
        shard_lock(shard);
    heap_lock();
}

void shards_unlock_all(void)
{
    heap_unlock();
    for (unsigned shard = 0; shard < SHARDS; shard++)
        shard_unlock(shard);
}

static size_t blocks_in(const struct shard *shard)
{
    return atomic_load_explicit(&shard->blocks, memory_order_relaxed);
}

static void count_blocks(struct shard *shard, size_t blocks)
{
    atomic_store_explicit(&shard->blocks, blocks, memory_order_relaxed);
}

/* With the heap lock held too. */
static bool is_sound(const struct shard *shard)
{
    size_t blocks = 0;
    for (const struct stocked_page *at = shard->pages; at < shard->pages + shard->page_count;
         at++) {
        if (!at->bits || (at > shard->pages && at[-1].page <= at->page) ||
            at->bits & free_map_word(at->page, ANY_FREE | EVEN_SET_ASIDE))
            return false;
        for (uint64_t left = at->bits; left; blocks++) {
            size_t block = at->page * HUGE_BLOCKS + bitmap_pop(&left);
            if (heap.blocks[block].class || heap.blocks[block].sparse ||
                heap_paint_at(block * BLOCK_BYTES) != FREE)
                return false;
        }
    }
    return blocks == blocks_in(shard);
}

static size_t room_in(const struct shard *shard)
{
    size_t most = MIN(pages_room() / BLOCK_BYTES / SHARE_OF_ROOM / os_shards(), MOST_BLOCKS);
    return shard->page_count < MOST_PAGES ? most - MIN(blocks_in(shard), most) : 0;
}

static void add(struct shard *shard, size_t page, uint64_t bits, uint64_t prepared)
{
    struct stocked_page *at = shard->pages, *end = at + shard->page_count;
    while (at < end && at->page > page)
        at++;
    if (at == end || at->page != page) {
        memmove(at + 1, at, (size_t)(end - at) * sizeof *at);
        *at = (struct stocked_page){.page = page};
        shard->page_count++;
    }
    ASSERT(bits && !(at->bits & bits) && shard->page_count <= MOST_PAGES);
    at->bits |= bits;
    at->prepared |= prepared & bits;
    count_blocks(shard, blocks_in(shard) + (size_t)__builtin_popcountll(bits));
}

/* The bits at which `count` set ones begin. */
static uint64_t starts_of(uint64_t bits, size_t count)
{
    for (size_t found = 1, step; found < count; found += step)
        bits &= bits >> (step = MIN(found, count - found));
    return bits;
}

static struct extent take(struct shard *shard, size_t blocks, bool large)
{
    ASSERT(blocks && blocks <= HUGE_BLOCKS);
    for (size_t i = shard->page_count; i--;) {
        struct stocked_page *at = &shard->pages[i];
        uint64_t starts = starts_of(large ? at->bits & ~at->prepared : at->bits, blocks);
        if (!starts)
            continue;
        size_t first = at->page * HUGE_BLOCKS + bitmap_pop(&starts);
        struct extent extent = extent_between(first, first + blocks);
        at->bits ^= extent_bits(extent);
        at->prepared &= at->bits;
        if (!at->bits)
            memmove(at, at + 1, (--shard->page_count - i) * sizeof *at);
        count_blocks(shard, blocks_in(shard) - blocks);
        shard->used += blocks;
        return extent;
    }
    return (struct extent){0, 0};
}

struct extent stock_take(unsigned number, size_t blocks, bool large)
{
    if (blocks > MIN(blocks_in(&shards[number]), HUGE_BLOCKS))
        return (struct extent){0, 0};
    shard_lock(number);
    struct extent extent = take(&shards[number], blocks, large);
    shard_unlock(number);
    return extent;
}

/* With the heap lock held. */
static void give_to_pages(size_t page, uint64_t bits, void (*give)(struct extent))
{
    for (size_t end = 0, first; (first = bitmap_find(&bits, end, 64, true)) < 64;) {
        end = bitmap_find(&bits, first, 64, false);
        give(extent_between(page * HUGE_BLOCKS + first, page * HUGE_BLOCKS + end));
    }
}

void stock_give(unsigned number, size_t page, uint64_t bits, bool keep)
{
    if (!bits)
        return;
    if (keep && (size_t)__builtin_popcountll(bits) <= room_in(&shards[number])) {
        add(&shards[number], page, bits, 0);
        return;
    }
    heap_lock();
    give_to_pages(page, bits, pages_give);
    heap_unlock();
}

void stock_review(unsigned number, bool all)
{
    struct shard *shard = &shards[number];
    if (blocks_in(shard) > (all || !shard->used ? 0 : shard->used + HUGE_BLOCKS)) {
        heap_lock();
        ASSERT(is_sound(shard));
        for (struct stocked_page *at = shard->pages; at < shard->pages + shard->page_count; at++) {
            give_to_pages(at->page, at->bits & ~at->prepared, pages_give);
            give_to_pages(at->page, at->prepared, pages_give_prepared);
        }
        heap_unlock();
        shard->page_count = 0;
        count_blocks(shard, 0);
    }
    shard->used = 0;
}

static void empty(unsigned shard)
{
    shard_lock(shard);
    stock_review(shard, true);
    shard_unlock(shard);
}

void stocks_empty(void)
{
    for (unsigned shard = 0; shard < os_shards(); shard++)
        empty(shard);
}

/* Leaves alone a stock of no more than `spared` blocks. */
static void empty_fullest(size_t spared)
{
    unsigned fullest = 0;
    for (unsigned shard = 1; shard < os_shards(); shard++)
        if (blocks_in(&shards[shard]) > blocks_in(&shards[fullest]))
            fullest = shard;
    if (blocks_in(&shards[fullest]) > spared)
        empty(fullest);
}

static struct extent refill(unsigned number, size_t blocks, enum take_from from)
{
    struct shard *shard = &shards[number];
    if (from != ANY_BLOCKS && free_map_count(RESIDENT) < blocks)
        return (struct extent){0, 0};
    shard_lock(number);
    heap_lock();
    struct extent extent = pages_take(blocks, from);
    size_t page = extent.first / HUGE_BLOCKS;
    uint64_t prepared = free_map_word(page, PREPARED);
    uint64_t rest = extent.blocks ? pages_take_rest(page, room_in(shard)) : 0;
    heap_unlock();
    if (rest)
        add(shard, page, rest, prepared);
    shard->used += extent.blocks;
    shard_unlock(number);
    return extent;
}

struct extent stock_refill_own(unsigned shard, size_t blocks)
{
    return refill(shard, blocks, OWN_BLOCKS);
}

/* Another shard's stock is better than memory that must be faulted in, unless it is so small that
 * the two would pass it back and forth. */
struct extent stock_refill(unsigned shard, size_t blocks)
{
    struct extent extent = refill(shard, blocks, RESIDENT_BLOCKS);
    if (extent.blocks)
        return extent;
    empty_fullest(pages_room() >= 2 * blocks * BLOCK_BYTES ? 2 * HUGE_BLOCKS : 0);
    return refill(shard, blocks, ANY_BLOCKS);
}
