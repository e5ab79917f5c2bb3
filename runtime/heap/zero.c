/* A page that is only read stays the system's shared page of zeros, so these look before they
 * write. */
#include "heap/zero.h"

#include "heap/pages.h"
#include "os/memory.h"

#include <string.h>

enum { SMALLEST_PAGE = 4096 };

/* From this size on, it pays to ask the system which pages were touched. */
#define WORTH_ASKING MIB

bool is_zero(const char *start, size_t bytes)
{
    return !bytes || (!*start && memcmp(start, start + 1, bytes - 1) == 0);
}

/* The first page of the memory, from `at` on, that is zero or is not; otherwise `bytes`. */
static size_t find_page(const char *memory, size_t at, size_t bytes, bool zero)
{
    while (at < bytes && is_zero(memory + at, MIN(bytes - at, SMALLEST_PAGE)) != zero)
        at += SMALLEST_PAGE;
    return MIN(at, bytes);
}

void copy_into_zeros(char *to, const char *from, size_t bytes,
                     void *(*copy)(void *, const void *, size_t))
{
    for (size_t at, end = 0; (at = find_page(from, end, bytes, false)) < bytes;) {
        end = find_page(from, at + SMALLEST_PAGE, bytes, true);
        copy(to + at, from + at, end - at);
    }
}

static void count_bytes(const char *start, const char *end, void *count)
{
    *(size_t *)count += (size_t)(end - start);
}

/* Reading an untouched page costs a fault, so memory that has many is released instead. */
static bool release_if_sparse(char *start, size_t bytes)
{
    size_t touched = 0;
    if (bytes < WORTH_ASKING || ((uintptr_t)start | bytes) % os_page_bytes())
        return false;
    os_visit_touched(start, start + bytes, count_bytes, &touched);
    return touched < bytes / 2 && os_release(start, bytes);
}

static void zero_piece(char *start, size_t bytes)
{
    size_t whole = round_down(bytes, 2 * BLOCK_BYTES);
    size_t end = release_if_sparse(start, whole) ? whole : 0;
    for (size_t at; (at = find_page(start, end, bytes, false)) < bytes;) {
        end = find_page(start, at + SMALLEST_PAGE, bytes, true);
        memset(start + at, 0, end - at);
    }
}

/* The first offset in [at, end) whose block is pristine, or is not; otherwise `end`. */
static size_t find_block(size_t at, size_t end, bool pristine)
{
    while (at < end && (contents_of(heap_block_at(at)) == PRISTINE) != pristine)
        at = round_down(at, BLOCK_BYTES) + BLOCK_BYTES;
    return MIN(at, end);
}

void zero_blocks(size_t start, size_t end)
{
    for (size_t stop; (start = find_block(start, end, false)) < end; start = stop) {
        stop = find_block(start, MIN(round_down(start, HUGE_PAGE) + HUGE_PAGE, end), true);
        zero_piece(heap.base + start, stop - start);
    }
}

bool zero_ahead(void)
{
    if (!free_map_count(UNZEROED))
        return false;
    heap_lock();
    struct extent extent =
        free_map_fit(UNZEROED, free_map_lowest(UNZEROED), heap_top_block(), 1, HUGE_BLOCKS);
    extent.blocks = MIN(extent.blocks, HUGE_BLOCKS - extent.first % HUGE_BLOCKS);
    free_map_put(extent, NOT_FREE);
    heap_unlock();
    zero_blocks((size_t)extent.first * BLOCK_BYTES, extent_end(extent) * BLOCK_BYTES);
    for (size_t block = extent.first; block < extent_end(extent); block++)
        set_contents(&heap.blocks[block], PRISTINE);
    heap_lock();
    pages_put_back(extent, WARM);
    heap_unlock();
    return extent.blocks;
}
