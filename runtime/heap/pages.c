/* The block allocator. A block is taken, warm (free and in memory) or cold (free and not). */
#include "heap/pages.h"

#include "heap/bitmap.h"
#include "heap/faults.h"
#include "os/memory.h"
#include "os/sanitizers.h"

enum { HUGE_BLOCKS = HUGE_PAGE / BLOCK_BYTES };
_Static_assert(HUGE_BLOCKS == 64, "a huge page is one word of a bitmap");

/* Under a smaller limit, the rounding to huge pages would cost too much of it. */
#define HUGE_PAGES_FROM_LIMIT (192 * MIB)
#define TOUCH_AHEAD_BLOCKS (4 * MIB / BLOCK_BYTES)
/* Committing waits for other threads' page faults, so it is done seldom, and ahead. The steps
 * grow with the heap, since mlockall brings in all that is committed. */
#define SHORTEST_COMMIT_BLOCKS (8 * MIB / BLOCK_BYTES)
#define LONGEST_COMMIT_BLOCKS (128 * MIB / BLOCK_BYTES)

struct free_map {
    uint64_t *bits;
    size_t lowest; /* no bit below this is set */
};

/* Guarded by the heap lock. The counts, in blocks, may be read without it. */
static struct {
    _Alignas(CACHE_LINE) struct free_map free;
    struct free_map warm; /* both cover only what is below heap.top */
    size_t reserved;
    bool huge;
    bool touching;             /* one slow fault at a time is enough */
    size_t lowest_own[SHARDS]; /* no word below this is the shard's and has warm blocks */
    _Atomic size_t taken, warm_count, capacity;
    _Atomic size_t limit, trimmed; /* in bytes */
} pages;

/* For each huge page. Written under the heap lock. */
static _Atomic uint8_t *shards;

unsigned pages_shard_of(size_t block)
{
    return atomic_load_explicit(&shards[block / HUGE_BLOCKS], memory_order_relaxed);
}

static size_t count_of(_Atomic size_t *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static void add_to(_Atomic size_t *count, size_t blocks)
{
    atomic_store_explicit(count, count_of(count) + blocks, memory_order_relaxed);
}

/* Trimmed pages keep their share of the side tables. */
static size_t blocks_in_use(void)
{
    size_t taken = count_of(&pages.taken);
    return taken - MIN(count_of(&pages.trimmed) / BLOCK_COST, taken);
}

/* The kernel would in time fill in the trimmed pages to make huge ones. */
static bool takes_huge_pages(void)
{
    return pages.huge && !count_of(&pages.trimmed);
}

static size_t top_block(void)
{
    return heap_top() / BLOCK_BYTES;
}

static void put(struct free_map *map, size_t block, bool value)
{
    bitmap_put(map->bits, block, value);
    if (value)
        map->lowest = MIN(map->lowest, block);
}

static void set_warm(size_t block, bool warm)
{
    add_to(&pages.warm_count, (size_t)warm - bitmap_get(pages.warm.bits, block));
    put(&pages.warm, block, warm);
    size_t *lowest = &pages.lowest_own[pages_shard_of(block)];
    if (warm)
        *lowest = MIN(*lowest, block / HUGE_BLOCKS);
}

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

    size_t words = bitmap_words(pages.reserved);
    pages.free.bits = os_map(2 * words * sizeof(uint64_t) + words);
    if (!pages.free.bits)
        return false;
    pages.warm.bits = pages.free.bits + words;
    shards = (_Atomic uint8_t *)(pages.warm.bits + words);
    faults_start(reserved_bytes, pages.huge);
    return true;
}

/* Commits whole huge pages, of colours too: the kernel maps none into a part of a mapping. */
static bool raise_top(size_t blocks)
{
    size_t from = top_block();
    size_t to = round_up(from + blocks, HUGE_BLOCKS);
    if (to > pages.reserved)
        return false;
    size_t colours_end =
        MIN(round_up(to * BLOCK_GRANULES, HUGE_PAGE), pages.reserved * BLOCK_GRANULES);
    /* A marker may read a few words past the last object. */
    if (!os_commit(heap.base + from * BLOCK_BYTES, (to - from) * BLOCK_BYTES + CACHE_LINE) ||
        !os_commit(heap.colours + from * BLOCK_GRANULES, colours_end - from * BLOCK_GRANULES) ||
        !os_commit(heap.blocks + from, (to - from) * sizeof(struct block)))
        return false;
    sanitizers_resize_root(heap.base, from * BLOCK_BYTES, to * BLOCK_BYTES);
    sanitizers_resize_root(heap.blocks, from * sizeof(struct block), to * sizeof(struct block));
    for (size_t block = MAX(from, 1); block < to; block++)
        put(&pages.free, block, true);
    atomic_store_explicit(&heap.top, to * BLOCK_BYTES, memory_order_relaxed);
    return true;
}

static size_t commit_step(void)
{
    size_t longest = MIN(count_of(&pages.capacity) / 16, LONGEST_COMMIT_BLOCKS);
    return MIN(MAX(top_block() / 2, SHORTEST_COMMIT_BLOCKS), longest);
}

static bool grow(size_t blocks)
{
    return raise_top(MAX(blocks, commit_step())) || raise_top(blocks);
}

/* The first stretch of the map that starts in [from, below) and is long enough. */
static struct extent fit(const uint64_t *bits, size_t from, size_t below, size_t least, size_t most)
{
    for (size_t start; (start = bitmap_find(bits, from, below, true)) < below;) {
        from = bitmap_find(bits, start, MIN(top_block(), start + most), false);
        if (from - start >= least)
            return (struct extent){(uint32_t)start, (uint32_t)(from - start)};
    }
    return (struct extent){0, 0};
}

static struct extent first_fit(struct free_map *map, size_t least, size_t most)
{
    map->lowest = bitmap_find(map->bits, map->lowest, top_block(), true);
    return fit(map->bits, map->lowest, top_block(), least, most);
}

static struct extent find_own(size_t least, size_t most)
{
    unsigned shard = os_shard();
    size_t *lowest = &pages.lowest_own[shard];
    struct extent extent = {0, 0};
    for (size_t word = *lowest; !extent.blocks && word < top_block() / HUGE_BLOCKS; word++) {
        size_t first = word * HUGE_BLOCKS;
        if (pages.warm.bits[word] && pages_shard_of(first) == shard)
            extent = fit(pages.warm.bits, first, first + HUGE_BLOCKS, least, most);
        else if (word == *lowest)
            ++*lowest;
    }
    return extent;
}

/* A huge page that nobody is using is better than a share of another shard's. */
static struct extent find_unused(size_t least, size_t most)
{
    size_t word = pages.warm.lowest / HUGE_BLOCKS;
    for (size_t end = MIN(word + 256, top_block() / HUGE_BLOCKS); word < end; word++)
        if (pages.warm.bits[word] == UINT64_MAX)
            return fit(pages.warm.bits, word * HUGE_BLOCKS, word * HUGE_BLOCKS + 1, least, most);
    return (struct extent){0, 0};
}

static size_t free_blocks_at_top(void)
{
    size_t block = top_block();
    while (block && bitmap_get(pages.free.bits, block - 1))
        block--;
    return top_block() - block;
}

static struct extent find(size_t least, size_t most)
{
    struct extent extent = {0, 0};
    if (least <= HUGE_BLOCKS && !(extent = find_own(least, most)).blocks)
        extent = find_unused(least, most);
    if (!extent.blocks)
        extent = first_fit(&pages.warm, least, most);
    if (!extent.blocks)
        extent = first_fit(&pages.free, least, most);
    if (!extent.blocks && grow(least - free_blocks_at_top() + !top_block()))
        extent = first_fit(&pages.free, least, most);
    return extent;
}

static bool is_cold_huge_page(size_t word)
{
    return takes_huge_pages() && word && pages.free.bits[word] == UINT64_MAX &&
           !pages.warm.bits[word];
}

static void set_huge_page_warm(size_t word)
{
    for (size_t block = word * HUGE_BLOCKS; block < (word + 1) * HUGE_BLOCKS; block++) {
        put(&pages.free, block, true);
        set_warm(block, true);
    }
}

static void bring_in(size_t word)
{
    if (is_cold_huge_page(word))
        faults_take_small_pages(word);
}

/* The colours of free blocks are zero, so the free neighbours help to fill a page of them. */
static void release_colours(size_t first, size_t end)
{
    size_t page_blocks = os_page_bytes() / BLOCK_GRANULES;
    while (first % page_blocks && bitmap_get(pages.free.bits, first - 1))
        first--;
    end = bitmap_find(pages.free.bits, end, round_up(end, page_blocks), false);
    os_release(heap.colours + first * BLOCK_GRANULES, (end - first) * BLOCK_GRANULES);
}

/* Releases the warm blocks of the highest huge page that has some, as far as they fill pages. */
static bool release_highest(void)
{
    size_t page_blocks = MAX(os_page_bytes() / BLOCK_BYTES, 1);
    bool released = false;
    for (size_t word = bitmap_words(top_block()); word-- && !released;) {
        size_t stop = (word + 1) * HUGE_BLOCKS;
        for (size_t at = word * HUGE_BLOCKS; pages.warm.bits[word] && at < stop;) {
            size_t first = round_up(bitmap_find(pages.free.bits, at, stop, true), page_blocks);
            at = bitmap_find(pages.free.bits, first, stop, false);
            size_t end = round_down(at, page_blocks);
            if (bitmap_find(pages.warm.bits, first, end, true) == end)
                continue;
            if (end - first < HUGE_BLOCKS)
                faults_stop_huge_pages();
            bool zeroed = os_release(heap.base + first * BLOCK_BYTES, (end - first) * BLOCK_BYTES);
            for (size_t block = first; block < end; block++) {
                set_warm(block, false);
                set_wear(&heap.blocks[block], zeroed ? PRISTINE : USED);
            }
            release_colours(first, end);
            released = true;
        }
    }
    return released;
}

void pages_release_excess(void)
{
    while (pages_resident_bytes() > pages_capacity() + (pages.huge ? HUGE_PAGE : 0) &&
           release_highest())
        continue;
}

static struct extent take(struct extent (*search)(size_t, size_t), size_t least, size_t most)
{
    size_t room = pages_room() / BLOCK_BYTES;
    if (least > room)
        return (struct extent){0, 0};
    struct extent extent = search(least, MIN(most, room));
    if (!extent.blocks)
        return extent;
    size_t end = (size_t)extent.first + extent.blocks;
    size_t word = extent.first / HUGE_BLOCKS;
    if (pages.free.bits[word] == (word ? UINT64_MAX : UINT64_MAX << 1)) {
        atomic_store_explicit(&shards[word], (uint8_t)os_shard(), memory_order_relaxed);
        pages.lowest_own[os_shard()] = MIN(pages.lowest_own[os_shard()], word);
    }
    bring_in(word);
    if ((end - 1) / HUGE_BLOCKS != word)
        bring_in((end - 1) / HUGE_BLOCKS);
    for (size_t block = extent.first; block < end; block++) {
        put(&pages.free, block, false);
        set_warm(block, false);
    }
    add_to(&pages.taken, extent.blocks);
    pages_release_excess();
    return extent;
}

struct extent pages_take(size_t least, size_t most)
{
    return take(find, least, most);
}

struct extent pages_take_own(size_t least, size_t most)
{
    return take(find_own, least, most);
}

void pages_give(struct extent extent)
{
    for (size_t block = extent.first; block < (size_t)extent.first + extent.blocks; block++) {
        put(&pages.free, block, true);
        set_warm(block, true);
        set_wear(&heap.blocks[block], USED);
        heap.blocks[block].large = heap.blocks[block].sparse = false;
    }
    add_to(&pages.taken, -(size_t)extent.blocks);
}

bool pages_trim(size_t offset, size_t bytes)
{
    faults_stop_huge_pages();
    return os_release(heap.base + offset, bytes);
}

void pages_count_trimmed(ptrdiff_t more_bytes)
{
    add_to(&pages.trimmed, (size_t)more_bytes);
}

size_t pages_room(void)
{
    size_t capacity = count_of(&pages.capacity);
    return (capacity - MIN(blocks_in_use(), capacity)) * BLOCK_BYTES;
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
    return (blocks_in_use() + count_of(&pages.warm_count)) * BLOCK_BYTES;
}

bool pages_running_low(void)
{
    return takes_huge_pages() && !faults_are_sparing() &&
           count_of(&pages.warm_count) < TOUCH_AHEAD_BLOCKS &&
           pages_taken_bytes() > HUGE_PAGE / 4 &&
           pages_resident_bytes() + HUGE_PAGE <= pages_capacity();
}

bool pages_touch_ahead(void)
{
    heap_lock();
    size_t word = pages.free.lowest / HUGE_BLOCKS;
    while (word < top_block() / HUGE_BLOCKS && !is_cold_huge_page(word))
        word++;
    if (word * HUGE_BLOCKS + commit_step() / 2 >= top_block())
        grow(HUGE_BLOCKS);
    bool found = word < top_block() / HUGE_BLOCKS && !pages.touching;
    /* Nobody may take it meanwhile, and wait for the same fault. */
    if (found) {
        faults_expect(word);
        pages.free.bits[word] = 0;
        pages.touching = true;
    }
    heap_unlock();
    if (!found)
        return false;
    faults_touch_ahead(word);
    heap_lock();
    set_huge_page_warm(word);
    pages.touching = false;
    heap_unlock();
    return true;
}

void pages_forget_after_fork(void)
{
    pages.touching = false;
}

bool pages_release_some(size_t keep_bytes)
{
    if (pages_resident_bytes() <= keep_bytes)
        return false;
    heap_lock();
    bool released = release_highest();
    heap_unlock();
    return released;
}
