/* Reserves the heap and its side tables, and starts the modules that manage them. */
#include "heap/start.h"

#include "heap/shards.h"
#include "heap/spans.h"
#include "os/memory.h"
#include "os/sanitizers.h"

#define SMALLEST_RESERVATION (8 * MIB)
#define LARGEST_RESERVATION (8192 * GIB)

static bool reserve(size_t bytes)
{
    /* A search that starts in the last block may read a little past its colours. */
    size_t colour_bytes = round_up(bytes / GRANULE + CACHE_LINE, os_page_bytes());
    size_t block_bytes = bytes / BLOCK_BYTES * sizeof(struct block);
    heap.base = os_reserve(bytes + colour_bytes + block_bytes);
    if (!heap.base)
        return false;
    heap.colours = (uint8_t *)heap.base + bytes;
    heap.blocks = (struct block *)(heap.colours + colour_bytes);
    os_use_huge_pages(heap.base, bytes + colour_bytes + block_bytes, false);
    /* The inline barrier looks up the colour of any word that points into the reservation. */
    return os_allow_reading(heap.colours, colour_bytes + block_bytes);
}

size_t heap_start(size_t limit, size_t address_space, uintptr_t pointer_mask)
{
    /* Twice the limit leaves room for large objects among the holes. Half of a limited address
     * space, with the tables on top, leaves the program more than a third. */
    size_t bytes = MAX(MIN(limit, LARGEST_RESERVATION / 2) * 2, SMALLEST_RESERVATION);
    bytes = round_down(MIN(bytes, address_space / 2), HUGE_PAGE);
    while (!reserve(bytes)) {
        bytes = round_down(bytes / 2, HUGE_PAGE);
        if (bytes < SMALLEST_RESERVATION)
            return 0;
    }
    if (!pages_start(bytes, limit) || !shards_start() || !spans_start(bytes / BLOCK_BYTES))
        return 0;

    uintptr_t last = (uintptr_t)heap.base + bytes - 1;
    uintptr_t address_bits = (UINTPTR_MAX >> __builtin_clzl(last)) & ~(uintptr_t)(GRANULE - 1);
    if (address_bits & ~pointer_mask)
        os_die("the pointer mask %#lx drops bits of the heap's addresses, which need %#lx",
               pointer_mask, address_bits);
    sanitizers_start(heap.base, bytes);
    mf_the_heap_.pointer_mask = pointer_mask;
    mf_the_heap_.base = (uintptr_t)heap.base;
    mf_the_heap_.colours = heap.colours;
    /* Pairs with the load in mf_needs_shading_. */
    __atomic_store_n(&mf_the_heap_.bytes, bytes, __ATOMIC_RELEASE);
    return pages_limit();
}
