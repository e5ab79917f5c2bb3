/* Claims runs and single cells from spans, and makes large objects. */
#include "heap/allocator.h"

#include "os/memory.h"

#include <string.h>

enum {
    LONGEST_RUN = 16 * 1024, /* zeroed at once, and still in the first-level cache when used */
    LARGEST_RUN_CELL = 4096,
    SHORT_RUN = 256,
    /* A thread gets a span of its own once it has lately used this share of one. */
    OWN_SPAN_SHARE = 16,
    LARGEST_RESERVE = 8,
};

/* The library's view of struct mf_run_. */
struct run {
    volatile uintptr_t cursor, limit;
    uint32_t span;
    uint16_t next;
    bool listed;
    uint32_t bytes_now, bytes_before; /* claimed under this young colour, and under the last */
};
_Static_assert(sizeof(struct run) == sizeof(struct mf_run_), "the inline paths index the runs");

/* Read-only, so that it is not scanned with the globals. */
__attribute__((section(".rodata.mayfly"))) const struct mf_run_ allocator_no_runs[RUNS] = {{0}};

static _Alignas(CACHE_LINE) _Atomic uint64_t total;

struct claim {
    char *start;
    size_t bytes;
};

/* The first granule in [at, end) that is free, or is not; otherwise `end`. */
ALWAYS_INLINE size_t find_granule(const uint8_t *colours, size_t at, size_t end, bool free)
{
    for (; at < end; at += VECTOR_BYTES) {
        byte_vector are_free = (byte_vector)(*(const byte_vector *)(colours + at) == FREE);
        unsigned lane = vector_first(free ? are_free : ~are_free);
        if (lane < VECTOR_BYTES)
            return MIN(at + lane, end);
    }
    return end;
}

ALWAYS_INLINE size_t whole_cells(const struct block *span, size_t granules)
{
    return (granules * span->reciprocal >> RECIPROCAL_SHIFT) * span->granules;
}

/* Paints the next hole of the span, up to `most_bytes` but at least a cell. Holes are rounded to
 * whole cells because a full sweep may be freeing the neighbours, byte by byte. */
ALWAYS_INLINE struct claim claim_hole(struct allocator *allocator, struct block *span,
                                      size_t most_bytes)
{
    uint8_t *colours = heap.colours + span_offset(span) / GRANULE;
    size_t cell = span->granules;
    size_t end = span->class->span_cells * cell;
    size_t most = MAX(most_bytes / GRANULE, cell);
    size_t at = atomic_load_explicit(&span->frontier, memory_order_relaxed);
    while ((at = find_granule(colours, at, end, true)) < end) {
        size_t start = whole_cells(span, at + cell - 1);
        at = find_granule(colours, start, MIN(end, start + most), false);
        size_t stop = whole_cells(span, at);
        if (stop <= start)
            continue;
        atomic_thread_fence(memory_order_release); /* pairs with heap_paint_at */
        paint(colours + start, stop - start, allocator->young);
        atomic_store_explicit(&span->frontier, (uint32_t)stop, memory_order_release);
        size_t bytes = (stop - start) * GRANULE;
        span->counted += bytes;
        allocator->unbilled += bytes;
        return (struct claim){heap.base + span_offset(span) + start * GRANULE, bytes};
    }
    return (struct claim){NULL, 0};
}

/* No marker reads a young cell before its thread's next answer, so this may follow the paint. */
ALWAYS_INLINE void zero(struct claim claim)
{
    if (claim.bytes > SHORT_RUN) {
        memset(claim.start, 0, claim.bytes);
        return;
    }
    for (size_t at = 0; at < claim.bytes; at += GRANULE) {
        *(byte_vector *)(claim.start + at) = (byte_vector){0};
        __asm__(""); /* or the compiler calls memset after all */
    }
}

static struct claim claim_shared_cell(struct allocator *allocator, struct cell_class *class)
{
    heap_lock();
    uint32_t *open = &class->open[parity_of(allocator->young)];
    struct block *span = *open ? &heap.blocks[*open] : spans_take(class, allocator->young);
    struct claim claim = {NULL, 0};
    while (span && !(claim = claim_hole(allocator, span, 0)).bytes)
        span = spans_take(class, allocator->young);
    *open = span ? span->first : 0;
    class->shared_bytes += claim.bytes;
    if (class->bytes <= LARGEST_RUN_CELL && class->shared_bytes >= BLOCK_BYTES / OWN_SPAN_SHARE)
        layout_assign_run(class);
    heap_unlock();
    return claim;
}

/* Holes come first. Empty blocks come in growing batches, to take the lock less often. */
static struct block *take_own_span(struct allocator *allocator, struct cell_class *class)
{
    struct extent *reserve = &allocator->reserve;
    if (class->span_blocks > 1 || atomic_load_explicit(&class->holed, memory_order_relaxed)) {
        heap_lock();
        struct block *span = spans_take(class, allocator->young);
        heap_unlock();
        return span;
    }
    if (!reserve->blocks) {
        heap_lock();
        *reserve =
            spans_reserve(MIN(1 + allocator->spans_taken, LARGEST_RESERVE), allocator->young);
        heap_unlock();
        if (!reserve->blocks)
            return NULL;
    }
    allocator->spans_taken++;
    reserve->blocks--;
    return spans_format((struct extent){reserve->first++, 1}, class);
}

ALWAYS_INLINE void *start_run(struct run *run, struct claim claim, size_t cell_bytes)
{
    zero(claim);
    run->bytes_now = (uint32_t)MIN(run->bytes_now + claim.bytes, UINT32_MAX / 2);
    run->cursor = (uintptr_t)claim.start + cell_bytes;
    run->limit = (uintptr_t)claim.start + claim.bytes;
    return claim.start;
}

ALWAYS_INLINE size_t run_length(const struct run *run)
{
    return MIN(run->bytes_now + run->bytes_before, LONGEST_RUN);
}

/* The thread's run for the class, entered in its list; NULL if there is none to be had. */
static struct run *listed_run(struct allocator *allocator, const struct cell_class *class)
{
    uint32_t index = atomic_load_explicit(&class->run, memory_order_relaxed);
    if (!index || allocator->closed)
        return NULL;
    if (!allocator->runs) {
        /* A thread that allocates next to nothing is spared the table. */
        if (allocator->unbilled < BLOCK_BYTES / OWN_SPAN_SHARE)
            return NULL;
        allocator->runs = os_map(RUNS * sizeof(struct run));
        if (!allocator->runs)
            return NULL;
        mf_this_thread_.runs = (struct mf_run_ *)allocator->runs;
    }
    struct run *run = &allocator->runs[index];
    if (!run->listed) {
        run->listed = true;
        run->next = (uint16_t)allocator->active;
        allocator->active = index;
    }
    return run;
}

static NOINLINE void *refill_from_new_span(struct allocator *allocator, struct cell_class *class)
{
    struct run *run = listed_run(allocator, class);
    if (run && run->cursor < run->limit) {
        /* Another type of the same class has filled the run. */
        run->cursor += class->bytes;
        return (void *)(run->cursor - class->bytes);
    }
    if (run &&
        run->bytes_now + run->bytes_before >= class->span_blocks * (BLOCK_BYTES / OWN_SPAN_SHARE)) {
        for (struct block *span; (span = take_own_span(allocator, class));) {
            struct claim claim = claim_hole(allocator, span, run_length(run));
            if (claim.bytes) {
                run->span = span->first;
                return start_run(run, claim, class->bytes);
            }
        }
    }
    struct claim claim = claim_shared_cell(allocator, class);
    zero(claim);
    if (run)
        run->bytes_now += (uint32_t)claim.bytes;
    return claim.start;
}

void *allocator_refill(struct allocator *allocator, struct cell_class *class)
{
    if (likely(allocator->runs)) {
        struct run *run = &allocator->runs[atomic_load_explicit(&class->run, memory_order_relaxed)];
        if (likely(run->span && run->cursor >= run->limit)) {
            struct claim claim = claim_hole(allocator, &heap.blocks[run->span], run_length(run));
            if (likely(claim.bytes))
                return start_run(run, claim, class->bytes);
            run->span = 0;
        }
    }
    return refill_from_new_span(allocator, class);
}

struct extent allocator_zeroed_extent(size_t capacity, size_t bytes)
{
    size_t blocks = round_up(capacity, BLOCK_BYTES) / BLOCK_BYTES;
    heap_lock();
    struct extent extent = pages_take(blocks, blocks);
    heap_unlock();
    char *start = heap.base + (size_t)extent.first * BLOCK_BYTES;
    bytes = MIN(round_up(bytes, GRANULE), (size_t)extent.blocks * BLOCK_BYTES);
    for (size_t at = 0; at < bytes; at += BLOCK_BYTES)
        if (heap.blocks[extent.first + at / BLOCK_BYTES].dirty)
            memset(start + at, 0, MIN(bytes - at, BLOCK_BYTES));
    return extent;
}

void *allocator_publish_large(struct allocator *allocator, struct cell_class *class,
                              struct extent extent, size_t bytes)
{
    struct block *span = spans_format(extent, class);
    atomic_store_explicit(&span->large_bytes, bytes, memory_order_relaxed);
    atomic_store_explicit(&span->frontier, 1, memory_order_relaxed);
    heap_lock();
    spans_touch(span, allocator->young);
    heap_unlock();
    /* Pairs with heap_paint_at. */
    __atomic_store_n(&heap.colours[span_offset(span) / GRANULE], (uint8_t)allocator->young,
                     __ATOMIC_RELEASE);
    return heap.base + span_offset(span);
}

bool allocator_grow_large(struct block *span, size_t bytes)
{
    size_t old_bytes = span_object_bytes(span);
    if (bytes < old_bytes || bytes > (size_t)span->blocks * BLOCK_BYTES)
        return false;
    memset(heap.base + span_offset(span) + old_bytes, 0, round_up(bytes, GRANULE) - old_bytes);
    atomic_store_explicit(&span->large_bytes, bytes, memory_order_relaxed);
    return true;
}

static void move_frontier(const struct run *run, uintptr_t address)
{
    struct block *span = &heap.blocks[run->span];
    size_t granule = (address - (uintptr_t)heap.base - span_offset(span)) / GRANULE;
    atomic_store_explicit(&span->frontier, (uint32_t)granule, memory_order_relaxed);
}

static void retire_run(struct run *run, bool interrupted)
{
    if (run->cursor < run->limit) {
        move_frontier(run, run->cursor + (interrupted ? heap.blocks[run->span].class->bytes : 0));
        run->bytes_now -= (uint32_t)(run->limit - run->cursor);
    }
    run->limit = 0;
    run->span = 0;
    run->bytes_before = run->bytes_now;
    run->bytes_now = 0;
}

void allocator_retire(struct allocator *allocator, bool interrupted)
{
    uint32_t still_active = 0;
    for (uint32_t index = allocator->active, next; index; index = next) {
        struct run *run = &allocator->runs[index];
        next = run->next;
        retire_run(run, interrupted);
        run->listed = run->bytes_before;
        if (run->listed) {
            run->next = (uint16_t)still_active;
            still_active = index;
        }
    }
    allocator->active = still_active;
    allocator->reserve.blocks = 0;
    allocator->spans_taken /= 2;
    allocator_bill(allocator);
}

void allocator_close(struct allocator *allocator)
{
    allocator_retire(allocator, false);
    mf_this_thread_.runs = (struct mf_run_ *)allocator_no_runs;
    os_unmap(allocator->runs, RUNS * sizeof(struct run));
    *allocator = (struct allocator){.young = allocator->young, .closed = true};
}

void allocator_hide_unused(const struct allocator *allocator, bool hide)
{
    for (uint32_t index = allocator->active; index; index = allocator->runs[index].next) {
        const struct run *run = &allocator->runs[index];
        if (run->cursor < run->limit)
            move_frontier(run, hide ? run->cursor : run->limit);
    }
}

size_t allocator_bill(struct allocator *allocator)
{
    size_t bytes = allocator->unbilled;
    allocator->unbilled = 0;
    if (bytes)
        atomic_fetch_add_explicit(&total, bytes, memory_order_relaxed);
    return bytes;
}

uint64_t allocator_total(void)
{
    return atomic_load_explicit(&total, memory_order_relaxed);
}
