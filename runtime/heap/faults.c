/* Faults huge pages in before they are needed, and notes when such a fault is slow. */
#include "heap/faults.h"

#include "heap/pages.h"
#include "os/memory.h"

#define TOUCH_AHEAD_BLOCKS (4 * MIB / BLOCK_BYTES)

/* A huge page takes about 0.1 ms to fault in, but several if the kernel must compact memory or a
 * hypervisor must back it. Faults then count as slow for this many times as long. */
#define SLOW_FAULT (400 * MICROSECOND)
enum { SMALL_PAGES_PER_SLOW_FAULT = 400 };

static struct {
    _Alignas(CACHE_LINE) _Atomic bool sparing;
    _Atomic bool touching; /* a thread's turn to touch: one slow fault at a time is enough */
    _Atomic uint64_t slow_until;
    size_t colour_page; /* the last huge page of colours that was touched; that thread's */
} faults;

void faults_spare_memory(bool sparing)
{
    if (sparing != atomic_load_explicit(&faults.sparing, memory_order_relaxed))
        atomic_store_explicit(&faults.sparing, sparing, memory_order_relaxed);
}

bool faults_are_near(void)
{
    return pages_may_be_huge() && !atomic_load_explicit(&faults.sparing, memory_order_relaxed) &&
           free_map_count(RESIDENT) < TOUCH_AHEAD_BLOCKS && pages_taken_bytes() > HUGE_PAGE / 4 &&
           pages_resident_bytes() + HUGE_PAGE <= pages_capacity();
}

bool faults_are_slow(void)
{
    return os_now() < atomic_load_explicit(&faults.slow_until, memory_order_relaxed);
}

/* The range takes huge pages only for this one fault. Otherwise the kernel would in time fill in
 * whatever is later released from it, or left untouched by a large object. */
static void touch_huge_page(void *start)
{
    uint64_t began = os_now();
    os_use_huge_pages(start, HUGE_PAGE, true);
    os_touch(start, 1);
    os_use_huge_pages(start, HUGE_PAGE, false);
    uint64_t now = os_now();
    if (now - began > SLOW_FAULT)
        atomic_store_explicit(&faults.slow_until,
                              now + MIN((now - began) * SMALL_PAGES_PER_SLOW_FAULT, 10 * SECOND),
                              memory_order_relaxed);
}

/* A huge page of colours serves many of the heap, so it must be ready well before the first. */
static void touch_colours(size_t page)
{
    size_t colour_page = MIN(page + GRANULE / 2, heap_top() / HUGE_PAGE - 1) / GRANULE;
    if (colour_page > faults.colour_page &&
        (colour_page + 1) * GRANULE * HUGE_PAGE <= mf_the_heap_.bytes) {
        faults.colour_page = colour_page;
        touch_huge_page(heap.colours + colour_page * HUGE_PAGE);
    }
    os_touch(heap.colours + page * HUGE_PAGE / GRANULE, HUGE_PAGE / GRANULE);
}

/* Takes the lowest huge page that is all cold out of the map, so that nobody waits for its
 * fault. */
static struct extent take_cold_page(void)
{
    struct extent extent = {0, 0};
    heap_lock();
    size_t page = free_map_lowest(COLD) / HUGE_BLOCKS, top = heap_top() / HUGE_PAGE;
    while (page < top && free_map_word(page, COLD) != UINT64_MAX)
        page++;
    if (page < top)
        extent = extent_between(page * HUGE_BLOCKS, (page + 1) * HUGE_BLOCKS);
    free_map_put(extent, NOT_FREE);
    heap_unlock();
    if (page * HUGE_BLOCKS + pages_commit_step() / 2 >= top * HUGE_BLOCKS)
        pages_raise_top(top * HUGE_BLOCKS + pages_commit_step());
    return extent;
}

bool faults_touch_ahead(void)
{
    if (atomic_exchange(&faults.touching, true))
        return false;
    struct extent extent = take_cold_page();
    if (extent.blocks) {
        size_t page = extent.first / HUGE_BLOCKS;
        touch_colours(page);
        touch_huge_page(heap.base + page * HUGE_PAGE);
        os_touch(heap.base + page * HUGE_PAGE, HUGE_PAGE); /* the kernel may have had none */
        heap_lock();
        pages_put_back(extent, PREPARED);
        heap_unlock();
    }
    atomic_store(&faults.touching, false);
    return extent.blocks;
}

void faults_forget_after_fork(void)
{
    atomic_store(&faults.touching, false);
}
