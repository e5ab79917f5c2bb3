/* What is known of a page holds only while the kernel says that it is unwritten, and a page that
 * was unmapped or was never tracked counts as written. So the records go by address alone, need not
 * follow threads and modules as they come and go, and can be dropped at any time. */
#include "collector/large_roots.h"

#include "grey/shade.h"
#include "os/memory.h"
#include "os/tracking.h"
#include "threads/thread.h"

enum { REGION_PAGES = 512, REGIONS = 2048, CYCLES_WITHOUT_PROTECTING = 16 };
/* Asking the kernel about a region takes as long as scanning this much. */
enum { BYTES_PER_LOOK = 16 * 1024 };

/* A page's byte counts the cycles that have scanned it since it was written, and has this bit. */
enum { SCANNED_IN_THIS_CYCLE = 0x80 };

struct region {
    uintptr_t number;
    os_range_fn *visit; /* stacks and globals are not scanned alike */
    uint64_t cycle;
    uint8_t hot_cycles; /* in a row, that found most of it written */
    bool looked_at;     /* in this cycle */
    uint8_t pages[REGION_PAGES];
};

/* Full cycles are counted in the upper half, and all cycles in the lower. */
static _Atomic uint64_t cycle;
static _Atomic bool cycle_is_full;

static struct {
    _Atomic bool locked; /* guards the rest */
    enum { FORBIDDEN, UNTRIED, TRACKING, REFUSED } state;
    struct region *regions;
} table;

void large_roots_allow_tracking(void)
{
    if (!valgrind_is_running() && (table.regions = os_map(REGIONS * sizeof *table.regions)))
        table.state = UNTRIED;
}

void large_roots_begin_cycle(bool full)
{
    atomic_store_explicit(&cycle_is_full, full, memory_order_relaxed);
    atomic_fetch_add(&cycle, (uint64_t)full << 32 | 1);
}

void large_roots_forget_after_fork(void)
{
    atomic_store(&table.locked, false);
    if (table.state != TRACKING)
        return;
    os_tracking_stop();
    os_release(table.regions, REGIONS * sizeof *table.regions);
    table.state = UNTRIED;
}

/* Only now does it take descriptors. It tries once, since a program that closes them may be
 * counting on their numbers. */
static bool can_track(const char *start, const char *end)
{
    if (table.state == UNTRIED)
        table.state = os_tracking_start(start, (size_t)(end - start)) ? TRACKING : REFUSED;
    return table.state == TRACKING;
}

static size_t region_bytes(void)
{
    return REGION_PAGES * os_page_bytes();
}

/* Keeps only the `bits` of the bytes of those pages. It must call no memset, which sanitizers
 * intercept. */
static void mask_pages(struct region *region, size_t first, size_t count, uint8_t bits)
{
    for (volatile uint8_t *page = region->pages + first; count--; page++)
        *page &= bits;
}

static struct region *region_at(const char *address, os_range_fn *visit, uint64_t now)
{
    uintptr_t number = (uintptr_t)address / region_bytes();
    struct region *region = &table.regions[number % REGIONS];
    if (region->number != number || region->visit != visit || region->cycle >> 32 != now >> 32)
        mask_pages(region, 0, REGION_PAGES, 0);
    else if (region->cycle != now)
        mask_pages(region, 0, REGION_PAGES, (uint8_t)~SCANNED_IN_THIS_CYCLE);
    region->number = number;
    region->visit = visit;
    region->looked_at &= region->cycle == now;
    region->cycle = now;
    return region;
}

static size_t page_in_region(const char *address)
{
    return (uintptr_t)address / os_page_bytes() % REGION_PAGES;
}

struct look {
    struct region *region;
    size_t written; /* pages that had been scanned */
};

static void note_written(const char *start, const char *end, void *context)
{
    struct look *look = context;
    size_t first = page_in_region(start), count = (size_t)(end - start) / os_page_bytes();
    for (size_t page = first; page < first + count; page++)
        look->written += look->region->pages[page] != 0;
    mask_pages(look->region, first, count, 0);
}

/* A fault costs more than the scan of its page, so what is written all the time is protected only
 * now and then. Returns false if the pages are not tracked. */
static bool forget_written(struct region *region, const char *start, const char *end,
                           struct large_scan *scan)
{
    struct look look = {region, 0};
    bool protect = region->hot_cycles < 2 || region->hot_cycles % CYCLES_WITHOUT_PROTECTING == 0;
    bool tracked = os_visit_written(start, end, protect, note_written, &look);
    if (!tracked)
        mask_pages(region, 0, REGION_PAGES, 0);
    if (!region->looked_at) {
        region->hot_cycles = look.written > REGION_PAGES / 2 ? region->hot_cycles + 1 : 0;
        scan->recurring += BYTES_PER_LOOK;
    }
    scan->recurring += look.written * os_page_bytes();
    region->looked_at = true;
    return tracked;
}

static bool needs_scan(uint8_t page)
{
    return page < SCANS_UNTIL_BLACK;
}

static void visit_and_count(const char *start, const char *end, void *context)
{
    struct large_scan *scan = context;
    scan->budget -= MIN((size_t)(end - start), scan->budget);
    if (atomic_load_explicit(&cycle_is_full, memory_order_relaxed))
        scan->recurring += (size_t)(end - start);
    scan->visit(start, end, scan->context);
}

/* Returns how far it came. */
static const char *scan_pages(struct region *region, const char *at, const char *end,
                              struct large_scan *scan)
{
    size_t page_bytes = os_page_bytes();
    for (uint8_t *page = &region->pages[page_in_region(at)]; at < end;) {
        const char *first = at;
        for (; at < end && needs_scan(*page) && (size_t)(at - first) < scan->budget; page++) {
            *page = (uint8_t)(*page + 1) | SCANNED_IN_THIS_CYCLE;
            at += page_bytes;
        }
        if (at > first && scan->anonymous)
            os_visit_touched(first, at, visit_and_count, scan);
        else if (at > first)
            visit_and_count(first, at, scan);
        else if (needs_scan(*page))
            break;
        else
            page++, at += page_bytes;
    }
    return at;
}

/* One untracked page makes its region forget all, so a stack is tracked ahead of its growth. The
 * main thread's is not mapped that far, and stays tracked as it grows. */
static bool track(const char *start, const char *end, struct os_stack stack)
{
    const char *low = (const char *)round_up((uintptr_t)stack.low, os_page_bytes());
    if (start >= low && start < stack.high && os_is_mapped(low))
        start = low;
    return os_tracking_add(start, (size_t)(end - start));
}

/* The range is of whole pages. */
static const char *scan_regions(const char *start, const char *end, struct large_scan *scan)
{
    /* In this order, so that no scan is credited to a cycle that has condemned nothing yet. */
    uint64_t now = atomic_load(&cycle);
    if (marking_word() & MARKING_DONE)
        return end;
    for (const char *at = start, *stop; at < end;) {
        stop = MIN(end, (const char *)round_up((uintptr_t)at + 1, region_bytes()));
        struct region *region = region_at(at, scan->visit, now);
        if (!forget_written(region, at, stop, scan) &&
            !(track(at, end, scan->stack) && forget_written(region, at, stop, scan)))
            return NULL;
        if ((at = scan_pages(region, at, stop, scan)) < stop)
            return at;
    }
    return end;
}

const char *large_roots_scan(const char *start, const char *end, struct large_scan *scan)
{
    const char *first = (const char *)round_up((uintptr_t)start, os_page_bytes());
    const char *last = (const char *)round_down((uintptr_t)end, os_page_bytes());
    if (first >= last)
        return NULL;
    if (atomic_exchange_explicit(&table.locked, true, memory_order_acquire))
        return start;
    sanitizers_take(&table.locked);
    const char *reached = can_track(first, last) ? scan_regions(first, last, scan) : NULL;
    sanitizers_give(&table.locked);
    atomic_store_explicit(&table.locked, false, memory_order_release);
    if (reached)
        visit_and_count(start, first, scan);
    if (reached != last)
        return reached;
    visit_and_count(last, end, scan);
    return end;
}
