/* Releases the highest blocks first, since the lowest are the first to be taken. Blocks are out of
 * the free map during the system call, so no lock is held across it. */
#include "heap/release.h"

#include "heap/pages.h"
#include "os/memory.h"

enum { MOST_TABLES = 2 };

static struct side_table {
    char *start;
    size_t bytes_per_block;
} tables[MOST_TABLES];
static _Atomic size_t table_count;

void *release_map_table(size_t bytes_per_block)
{
    size_t bytes = mf_the_heap_.bytes / BLOCK_BYTES * bytes_per_block;
    size_t count = atomic_load(&table_count);
    char *start = count < MOST_TABLES ? os_map(bytes) : NULL;
    if (start) {
        /* The kernel would fill a huge page again around one entry that is in use. */
        os_use_huge_pages(start, bytes, false);
        tables[count] = (struct side_table){start, bytes_per_block};
        atomic_store(&table_count, count + 1);
    }
    return start;
}

static void release_entries(struct side_table table, struct extent extent)
{
    os_release(table.start + extent.first * table.bytes_per_block,
               extent.blocks * table.bytes_per_block);
}

/* Adjacent free blocks of the huge page that fill pages, of which some are resident; or none. The
 * cold ones among them help to fill a page of colours. */
static struct extent find_in(size_t page)
{
    size_t page_blocks = MAX(os_page_bytes() / BLOCK_BYTES, 1);
    for (size_t at = page * HUGE_BLOCKS, stop = at + HUGE_BLOCKS; at < stop;) {
        size_t first =
            round_up(free_map_find(ANY_FREE | EVEN_SET_ASIDE, at, stop, true), page_blocks);
        at = free_map_find(ANY_FREE | EVEN_SET_ASIDE, first, stop, false);
        size_t end = round_down(at, page_blocks);
        if (free_map_find(RESIDENT | EVEN_SET_ASIDE, first, end, true) < end)
            return extent_between(first, end);
    }
    return (struct extent){0, 0};
}

static struct extent take_highest(void)
{
    struct extent extent = {0, 0};
    heap_lock();
    for (size_t page = heap_top() / HUGE_PAGE; page-- && !extent.blocks;)
        if (free_map_word(page, RESIDENT | EVEN_SET_ASIDE))
            extent = find_in(page);
    free_map_put(extent, NOT_FREE);
    heap_unlock();
    return extent;
}

bool release_some(size_t keep_bytes)
{
    struct extent extent;
    if (pages_resident_bytes() <= keep_bytes || !free_map_count(RESIDENT) ||
        !(extent = take_highest()).blocks)
        return false;
    size_t first = extent.first, blocks = extent.blocks;
    bool zeroed = os_release(heap.base + first * BLOCK_BYTES, blocks * BLOCK_BYTES);
    release_entries((struct side_table){(char *)heap.colours, BLOCK_GRANULES}, extent);
    for (size_t i = atomic_load(&table_count); i--;)
        release_entries(tables[i], extent);
    for (size_t block = first; block < first + blocks; block++)
        set_contents(&heap.blocks[block], zeroed ? PRISTINE : USED);
    heap_lock();
    pages_put_back(extent, COLD);
    heap_unlock();
    return true;
}

void release_to_limit(void)
{
    while (release_some(pages_capacity() + (pages_may_be_huge() ? HUGE_PAGE : 0)))
        continue;
}
