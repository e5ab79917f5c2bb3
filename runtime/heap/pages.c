/* The block allocator: chooses among the free blocks, and commits more address space. */
#include "heap/pages.h"

#include "heap/bitmap.h"
#include "os/assert.h"
#include "os/memory.h"
#include "os/sanitizers.h"

/* Under a smaller limit, the rounding to huge pages would cost too much of it. */
#define HUGE_PAGES_FROM_LIMIT (192 * MIB)
/* Committing waits for other threads' page faults, so it is done seldom, and ahead. The steps
 * grow with the heap, since mlockall brings in all that is committed. */
#define SHORTEST_COMMIT_BLOCKS (8 * MIB / BLOCK_BYTES)
#define LONGEST_COMMIT_BLOCKS (128 * MIB / BLOCK_BYTES)

/* Guarded by the heap lock, but for the atomics. */
static struct {
    _Alignas(CACHE_LINE) size_t reserved;
    bool huge;
    _Atomic bool zeroes_ahead;      /* as the last buffer that was slow to zero asked */
    size_t lowest_own[SHARDS];      /* no huge page below this is the shard's and has warm blocks */
    _Atomic size_t taken, capacity; /* in blocks */
    _Atomic size_t limit, trimmed;  /* in bytes */
} pages;

/* For each huge page. Written under the heap lock, with a release so that os_shards covers it. */
static _Atomic uint8_t *shards;

unsigned pages_shard_of(size_t block)
{
    return atomic_load_explicit(&shards[block / HUGE_BLOCKS], memory_order_acquire);
}

static size_t count_of(_Atomic size_t *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static void add_to(_Atomic size_t *count, size_t more)
{
    atomic_store_explicit(count, count_of(count) + more, memory_order_relaxed);
}

/* ---- The limit ---- */

void pages_set_limit(size_t limit)
{
    limit = MIN(limit, pages.reserved * (BLOCK_BYTES + BLOCK_GRANULES));
    size_t spare =
        limit / GREY_SHARE_OF_LIMIT + MIN(pages.huge ? 2 * HUGE_PAGE : 128 * KIB, limit / 8);
    atomic_store(&pages.capacity, MIN((limit - spare) / BLOCK_COST, pages.reserved - 1));
    atomic_store(&pages.limit, limit);
}

size_t pages_limit(void)
{
    return count_of(&pages.limit);
}

bool pages_start(size_t reserved_bytes, size_t limit)
{
    pages.reserved = reserved_bytes / BLOCK_BYTES;
    pages.huge = limit >= HUGE_PAGES_FROM_LIMIT;
    pages_set_limit(limit);
    shards = os_map(pages.reserved / HUGE_BLOCKS);
    return shards && free_map_start(pages.reserved);
}

bool pages_may_be_huge(void)
{
    return pages.huge;
}

/* A trimmed page leaves its part of the side tables in memory, so it counts for a little less. */
static size_t blocks_in_use(void)
{
    size_t taken = count_of(&pages.taken);
    return taken - MIN(count_of(&pages.trimmed) / BLOCK_COST, taken);
}

void pages_count_trimmed(ptrdiff_t more_bytes)
{
    add_to(&pages.trimmed, (size_t)more_bytes);
}

static size_t blocks_left(void)
{
    size_t capacity = count_of(&pages.capacity);
    return capacity - MIN(blocks_in_use(), capacity);
}

size_t pages_room(void)
{
    return blocks_left() * BLOCK_BYTES;
}

size_t pages_capacity(void)
{
    return count_of(&pages.capacity) * BLOCK_BYTES;
}

size_t pages_taken_bytes(void)
{
    return count_of(&pages.taken) * BLOCK_BYTES;
}

size_t pages_resident_bytes(void)
{
    return (blocks_in_use() + free_map_count(RESIDENT)) * BLOCK_BYTES;
}

/* ---- Address space ---- */

static bool (*commit_objects)(void *start, size_t bytes) = os_commit;

void pages_allow_execution(void)
{
    commit_objects = os_commit_for_code;
}

/* Commits whole huge pages, of colours too: the kernel maps none into a part of a mapping. */
static bool commit(size_t from, size_t to)
{
    size_t colours_end =
        MIN(round_up(to * BLOCK_GRANULES, HUGE_PAGE), pages.reserved * BLOCK_GRANULES);
    /* A marker may read a few words past the last object. */
    return commit_objects(heap.base + from * BLOCK_BYTES, (to - from) * BLOCK_BYTES + CACHE_LINE) &&
           os_commit(heap.colours + from * BLOCK_GRANULES, colours_end - from * BLOCK_GRANULES) &&
           os_commit(heap.blocks + from, (to - from) * sizeof(struct block));
}

/* Threads may commit the same range at once, which does no harm. */
bool pages_raise_top(size_t end)
{
    size_t from = heap_top_block(), to = round_up(end, HUGE_BLOCKS);
    if (to > from && (to > pages.reserved || !commit(from, to)))
        return false;
    heap_lock();
    from = heap_top_block();
    if (from < to) {
        sanitizers_resize_root(heap.base, from * BLOCK_BYTES, to * BLOCK_BYTES);
        sanitizers_resize_root(heap.blocks, from * sizeof(struct block), to * sizeof(struct block));
        atomic_store_explicit(&heap.top, to * BLOCK_BYTES, memory_order_relaxed);
        free_map_put(extent_between(MAX(from, 1), to), COLD);
        ASSERT(free_map_is_sound());
    }
    heap_unlock();
    return true;
}

size_t pages_commit_step(void)
{
    size_t longest = MIN(count_of(&pages.capacity) / 16, LONGEST_COMMIT_BLOCKS);
    return MIN(MAX(heap_top_block() / 2, SHORTEST_COMMIT_BLOCKS), longest);
}

/* Raises the top until `blocks` adjacent ones in the states end there. */
static bool grow_for(unsigned states, size_t blocks)
{
    heap_lock();
    size_t top = heap_top_block(), first = MAX(top, 1);
    while (first > 1 && free_map_find(states, first - 1, first, true) < first)
        first--;
    heap_unlock();
    size_t end = first + blocks;
    return end <= top || pages_raise_top(MAX(end, top + pages_commit_step())) ||
           pages_raise_top(end);
}

/* Returns whether any blocks were set aside. */
static bool give_up_all_aside(void)
{
    heap_lock();
    bool any = false;
    for (size_t page = 0; page < heap_top_block() / HUGE_BLOCKS; page++)
        any |= free_map_word(page, ANY_FREE | EVEN_SET_ASIDE) != free_map_word(page, ANY_FREE);
    free_map_set_aside(extent_between(0, heap_top_block()), false);
    heap_unlock();
    return any;
}

bool pages_grow(size_t blocks)
{
    return blocks <= blocks_left() && (grow_for(ANY_FREE, blocks) || give_up_all_aside());
}

/* ---- Taking and giving ---- */

static struct extent first_fit(unsigned states, size_t blocks)
{
    return free_map_fit(states, free_map_lowest(states), heap_top_block(), blocks, blocks);
}

static struct extent find_own(unsigned states, size_t blocks)
{
    unsigned shard = os_shard();
    size_t *lowest = &pages.lowest_own[shard];
    struct extent extent = {0, 0};
    for (size_t page = *lowest; !extent.blocks && page < heap_top_block() / HUGE_BLOCKS; page++) {
        size_t first = page * HUGE_BLOCKS;
        if (pages_shard_of(first) == shard && free_map_word(page, RESIDENT | EVEN_SET_ASIDE))
            extent = free_map_fit(states, first, first + HUGE_BLOCKS, blocks, blocks);
        else if (page == *lowest)
            ++*lowest;
    }
    return extent;
}

/* A huge page that nobody is using is better than a share of another shard's. */
static struct extent find_unused(unsigned states, size_t blocks)
{
    size_t page = free_map_lowest(states) / HUGE_BLOCKS;
    for (size_t end = MIN(page + 256, heap_top_block() / HUGE_BLOCKS); page < end; page++)
        if (free_map_word(page, states) == UINT64_MAX)
            return extent_between(page * HUGE_BLOCKS, page * HUGE_BLOCKS + blocks);
    return (struct extent){0, 0};
}

/* Looks among the blocks in the `warm` states, and then among the cold ones too. */
static struct extent find(unsigned warm, size_t blocks, enum take_from from)
{
    struct extent extent = {0, 0};
    if (blocks <= HUGE_BLOCKS)
        extent = find_own(warm, blocks);
    if (extent.blocks || from == OWN_BLOCKS)
        return extent;
    if (blocks <= HUGE_BLOCKS)
        extent = find_unused(warm, blocks);
    if (!extent.blocks)
        extent = first_fit(warm, blocks);
    return extent.blocks || from == RESIDENT_BLOCKS ? extent : first_fit(warm | COLD, blocks);
}

static void adopt(size_t page)
{
    unsigned shard = os_shard();
    atomic_store_explicit(&shards[page], (uint8_t)shard, memory_order_release);
    pages.lowest_own[shard] = MIN(pages.lowest_own[shard], page);
}

static struct extent take(struct extent extent)
{
    if (!extent.blocks)
        return extent;
    ASSERT(extent.blocks <= pages.reserved - count_of(&pages.taken));
    size_t page = extent.first / HUGE_BLOCKS;
    if (free_map_word(page, ANY_FREE) == (page ? UINT64_MAX : UINT64_MAX << 1))
        adopt(page);
    free_map_put(extent, NOT_FREE);
    add_to(&pages.taken, extent.blocks);
    return extent;
}

struct extent pages_take(size_t blocks, enum take_from from)
{
    return blocks <= blocks_left() ? take(find(RESIDENT, blocks, from)) : (struct extent){0, 0};
}

uint64_t pages_take_rest(size_t page, size_t most)
{
    uint64_t bits = 0;
    size_t end = (page + 1) * HUGE_BLOCKS;
    for (size_t at = page * HUGE_BLOCKS; most;) {
        struct extent extent = free_map_fit(RESIDENT, at, end, 1, most);
        if (!extent.blocks)
            break;
        at = MIN(extent_end(extent), end);
        extent = take(extent_between(extent.first, at));
        bits |= extent_bits(extent);
        most -= extent.blocks;
    }
    if (bits)
        adopt(page);
    return bits;
}

bool pages_take_exactly(struct extent extent)
{
    size_t end = extent_end(extent);
    if (extent.blocks > blocks_left() || end > heap_top_block() ||
        free_map_find(ANY_FREE | EVEN_SET_ASIDE, extent.first, end, false) < end)
        return false;
    free_map_set_aside(take(extent), false);
    return true;
}

static struct extent take_with_room(unsigned warm, size_t blocks, size_t room)
{
    struct extent extent = {0, 0};
    do {
        heap_lock();
        if (blocks <= blocks_left() && (extent = find(warm, room, ANY_BLOCKS)).blocks) {
            free_map_set_aside(extent_between(extent.first + blocks, extent_end(extent)), true);
            extent = take(extent_between(extent.first, extent.first + blocks));
        }
        heap_unlock();
    } while (!extent.blocks && blocks <= blocks_left() && grow_for(warm | COLD, room));
    return extent;
}

/* Zeroing ahead needs two buffers that take turns. Once there are two, the thread that finds
 * neither ready zeroes one itself, since fresh pages would cost it far more. */
static bool can_leave_unzeroed(size_t blocks)
{
    heap_lock();
    bool can =
        first_fit(WARM, blocks).blocks || free_map_count(WARM | UNZEROED) < blocks + blocks / 2;
    heap_unlock();
    return can;
}

/* A large object leaves the prepared blocks alone if it can: they are resident whether or not it
 * touches them. */
struct extent pages_take_large(size_t blocks, size_t room, bool zeroed_ahead)
{
    if (blocks >= SLOW_TO_ZERO)
        atomic_store_explicit(&pages.zeroes_ahead, zeroed_ahead, memory_order_relaxed);
    unsigned warm = zeroed_ahead && can_leave_unzeroed(blocks) ? WARM : WARM | UNZEROED;
    /* Room costs only address space, of which it gets a small share. */
    room = MIN(room, blocks + blocks / 2 + (pages.reserved - heap_top_block()) / 16);
    struct extent extent = take_with_room(warm, blocks, room);
    while (!extent.blocks && !(extent = take_with_room(RESIDENT, blocks, blocks)).blocks &&
           pages_grow(blocks))
        continue;
    return extent;
}

void pages_put_back(struct extent extent, enum block_state state)
{
    free_map_put(extent, state);
    for (size_t page = extent.first / HUGE_BLOCKS; page * HUGE_BLOCKS < extent_end(extent);
         page++) {
        size_t *lowest = &pages.lowest_own[pages_shard_of(page * HUGE_BLOCKS)];
        *lowest = MIN(*lowest, page);
    }
}

void pages_forget_use(struct extent extent)
{
    for (size_t index = extent.first; index < extent_end(extent); index++) {
        struct block *block = &heap.blocks[index];
        set_contents(block, USED);
        block->large = block->sparse = block->growable = false;
    }
}

void pages_give(struct extent extent)
{
    if (heap.blocks[extent.first].growable)
        free_map_give_up_aside(extent_end(extent));
    pages_forget_use(extent);
    bool zero_ahead = extent.blocks >= SLOW_TO_ZERO &&
                      atomic_load_explicit(&pages.zeroes_ahead, memory_order_relaxed);
    pages_put_back(extent, zero_ahead ? UNZEROED : WARM);
    add_to(&pages.taken, -(size_t)extent.blocks);
}

void pages_give_prepared(struct extent extent)
{
    pages_put_back(extent, PREPARED);
    add_to(&pages.taken, -(size_t)extent.blocks);
}
