/* Touches huge pages ahead and times that, and splits those that a thread reaches first. */
#include "heap/faults.h"

#include "heap/heap.h"
#include "os/memory.h"

/* A huge page takes about 0.1 ms to fault in, but several if the kernel must compact memory or a
 * hypervisor must back it. After such a fault, the program's threads touch none for this many
 * times as long, which keeps their stalls under 1% of the time. */
#define SLOW_FAULT (400 * MICROSECOND)
enum { SMALL_PAGES_PER_SLOW_FAULT = 400 };

/* Written under the heap lock, but for the atomics. */
static struct {
    _Alignas(CACHE_LINE) size_t bytes;
    bool huge, growing;
    size_t colour_pages; /* huge pages of colours that have been brought in */
    _Atomic uint64_t small_pages_until;
    _Atomic bool sparing;
} faults;

/* Huge pages are on only while the heap grows: the kernel would in time fill in those that have
 * been partly released. The start stays in small pages, so that a small program is small. */
static void set_growing(bool growing)
{
    if (!faults.huge || faults.growing == growing)
        return;
    faults.growing = growing;
    os_use_huge_pages(heap.base + HUGE_PAGE, faults.bytes - HUGE_PAGE, growing);
    os_use_huge_pages(heap.colours + HUGE_PAGE, faults.bytes / GRANULE - HUGE_PAGE, growing);
}

void faults_start(size_t heap_bytes, bool huge)
{
    faults.bytes = heap_bytes;
    faults.huge = huge;
    set_growing(true);
}

void faults_stop_huge_pages(void)
{
    set_growing(false);
}

bool faults_are_sparing(void)
{
    return atomic_load_explicit(&faults.sparing, memory_order_relaxed);
}

void faults_spare_memory(bool sparing)
{
    if (sparing != faults_are_sparing())
        atomic_store_explicit(&faults.sparing, sparing, memory_order_relaxed);
}

bool faults_are_slow(void)
{
    return os_now() < atomic_load_explicit(&faults.small_pages_until, memory_order_relaxed);
}

static void touch_timed(void *huge_page)
{
    uint64_t start = os_now();
    os_touch(huge_page, 1);
    uint64_t end = os_now();
    if (end - start > SLOW_FAULT)
        atomic_store_explicit(&faults.small_pages_until,
                              end + MIN((end - start) * SMALL_PAGES_PER_SLOW_FAULT, 10 * SECOND),
                              memory_order_relaxed);
}

/* The huge page of colours that covers `page`, if nothing has been painted in it yet. */
static uint8_t *take_colour_page(size_t page)
{
    if (page / GRANULE <= faults.colour_pages ||
        (page / GRANULE + 1) * GRANULE * HUGE_PAGE > faults.bytes)
        return NULL;
    faults.colour_pages = page / GRANULE;
    return heap.colours + faults.colour_pages * HUGE_PAGE;
}

void faults_take_small_pages(size_t page)
{
    set_growing(true);
    uint8_t *colours = take_colour_page(page);
    if (colours)
        os_split_huge_page(colours);
    os_split_huge_page(heap.base + page * HUGE_PAGE);
}

/* A huge page of colours serves many of the heap, so it must be ready well before the first. */
static size_t page_for_colours(size_t page)
{
    return MIN(page + GRANULE / 2, heap_top() / HUGE_PAGE - 1);
}

void faults_expect(size_t page)
{
    set_growing(true);
    take_colour_page(page_for_colours(page));
}

void faults_touch_ahead(size_t page)
{
    os_touch(heap.colours + page * HUGE_PAGE / GRANULE, HUGE_PAGE / GRANULE);
    os_touch(heap.colours + page_for_colours(page) * HUGE_PAGE / GRANULE, 1);
    touch_timed(heap.base + page * HUGE_PAGE);
    os_touch(heap.base + page * HUGE_PAGE, HUGE_PAGE);
}
