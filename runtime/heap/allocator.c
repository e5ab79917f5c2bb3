/* Claims runs and single cells from spans, and makes large objects. */
#include "heap/allocator.h"

#include "os/memory.h"
#include "os/pause.h"
#include "os/sanitizers.h"

#include <string.h>

enum {
    LONGEST_RUN = 16 * 1024, /* zeroed at once, and still in the first-level cache when used */
    SHORT_RUN = 256,
    LONG_HOLE = 2048, /* worth a run of its own */
    CHAIN_CELLS = 256,
    PREFETCH_BYTES = 4096,
    /* A thread gets a block of its own once it has lately used this much of the class. */
    EARNING_BYTES = 2048,
    LARGEST_RESERVE = 16,
    CELLS_WITHOUT_TABLE = 128,
};

/* What the slow paths keep beside each run. */
struct run_notes {
    uint32_t span;
    uint16_t next;
    bool listed;
    uint32_t bytes_now, bytes_before; /* claimed under this young colour, and under the last */
};

struct run_table {
    struct mf_run_ runs[RUNS];
    struct run_notes notes[RUNS];
};

/* Read-only, so that it is not scanned with the globals. */
__attribute__((section(".rodata.mayfly"))) const struct mf_run_ allocator_no_runs[RUNS] = {{0}};

static struct {
    _Alignas(CACHE_LINE) _Atomic uint64_t bytes;
} total;

/* From the first cell to the end of the last, with `bytes` of cells in between. */
struct claim {
    char *start, *end;
    size_t bytes;
    bool chained;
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

/* After reading colours: whether a sweep may have shown a cell half freed. The fence pairs with the
 * one in sweep_span. */
ALWAYS_INLINE bool may_be_torn(const struct block *span)
{
    atomic_thread_fence(memory_order_acquire);
    return atomic_load_explicit(&span->swept_in_use, memory_order_relaxed);
}

/* No marker reads a young cell before its thread's next answer, so this may follow the paint. */
ALWAYS_INLINE void zero(char *start, size_t bytes)
{
    if (bytes > SHORT_RUN) {
        memset(start, 0, bytes);
        return;
    }
    for (size_t at = 0; at < bytes; at += GRANULE) {
        *(byte_vector *)(start + at) = (byte_vector){0};
        __asm__(""); /* or the compiler calls memset after all */
    }
}

/* Zeroes, paints and links the free cells among the granules [start, stop), of which the first is
 * one. No branch depends on the shape of the holes. Returns their number; 0 if the span is torn. */
ALWAYS_INLINE size_t chain_cells(const struct block *span, size_t cell, size_t start, size_t *stop,
                                 unsigned young)
{
    char *memory = heap.base + span_offset(span);
    uint8_t *colours = heap.colours + span_offset(span) / GRANULE;
    uint16_t cells[CHAIN_CELLS + 1];
    size_t count = 0;
#pragma GCC unroll 4
    for (size_t at = start, end = *stop; at < end; at += cell) {
        cells[count] = (uint16_t)at;
        count += colours[at] == FREE;
    }
    if (unlikely(may_be_torn(span)) || !count)
        return 0;
    atomic_thread_fence(memory_order_release); /* pairs with heap_paint_at */
    *stop = cells[count] = (uint16_t)(cells[count - 1] + cell);
    sanitizers_reuse(memory + start * GRANULE, (*stop - start) * GRANULE);
#pragma GCC unroll 2
    for (size_t i = 0; i < count; i++) {
        size_t at = cells[i];
        mf_word_ *words = (mf_word_ *)(memory + at * GRANULE);
        __builtin_prefetch((char *)words + PREFETCH_BYTES, 1);
        words[0] = (cells[i + 1] - at - cell) * GRANULE;
        words[1] = 0;
        zero((char *)words + GRANULE, (cell - 1) * GRANULE);
        paint(colours + at, cell, young);
    }
    return count;
}

ALWAYS_INLINE size_t find_cell(const struct block *span, size_t at, size_t end, bool free)
{
    const uint8_t *colours = heap.colours + span_offset(span) / GRANULE;
    if (!span->sparse)
        return find_granule(colours, at, end, free);
    while (at < end && (__atomic_load_n(&colours[at], __ATOMIC_RELAXED) == FREE) != free)
        at += span->granules;
    return at;
}

ALWAYS_INLINE void paint_cells(const struct block *span, size_t start, size_t stop, unsigned young)
{
    uint8_t *colours = heap.colours + span_offset(span) / GRANULE;
    atomic_thread_fence(memory_order_release); /* pairs with heap_paint_at */
    if (!span->sparse)
        paint(colours + start, stop - start, young);
    for (size_t at = start; span->sparse && at < stop; at += span->granules)
        paint(colours + at, 1, young);
}

/* Paints free cells of the span, of up to `most_bytes` but at least one. They come zeroed, unless
 * that is 0: the caller then holds the heap lock, and zeroes its one cell afterwards. */
ALWAYS_INLINE struct claim claim_cells(struct allocator *allocator, struct block *span,
                                       size_t most_bytes)
{
    char *memory = heap.base + span_offset(span);
    size_t cell = span->granules;
    size_t end = span->class->span_cells * cell;
    size_t start =
        find_cell(span, atomic_load_explicit(&span->frontier, memory_order_relaxed), end, true);
    end = MIN(end, whole_cells(span, start + MAX(most_bytes / GRANULE, cell)));
    size_t stop = find_cell(span, start, end, false);
    if (start >= end || unlikely(may_be_torn(span)))
        return (struct claim){0};

    size_t granules = stop - start;
    bool chained = stop < end && granules < LONG_HOLE / GRANULE && !span->sparse;
    if (chained) {
        stop = MIN(end, start + CHAIN_CELLS * cell);
        /* The commonest sizes get loops of their own. */
        granules = cell * (cell == 1   ? chain_cells(span, 1, start, &stop, allocator->young)
                           : cell == 2 ? chain_cells(span, 2, start, &stop, allocator->young)
                                       : chain_cells(span, cell, start, &stop, allocator->young));
        if (!granules)
            return (struct claim){0};
    } else {
        paint_cells(span, start, stop, allocator->young);
        sanitizers_reuse(memory + start * GRANULE, granules * GRANULE);
        zero(memory + start * GRANULE, most_bytes ? granules * GRANULE : 0);
    }
    pause_at(PAUSE_RUN_PAINTED);
    atomic_store_explicit(&span->frontier, (uint32_t)stop, memory_order_release);
    span->counted += granules * GRANULE;
    allocator->unbilled += granules * GRANULE;
    return (struct claim){memory + start * GRANULE, memory + stop * GRANULE, granules * GRANULE,
                          chained};
}

/* With the heap lock held. The shard's own memory comes first, and holes before empty blocks. */
static struct block *take_spans(struct allocator *allocator, struct cell_class *class, size_t bytes)
{
    size_t blocks = class->span_blocks;
    /* One of very many types, and seldom used. */
    pages_spare_memory(class->layout->shared && !bytes);
    struct block *span = spans_take_holed(class, allocator->young, bytes, false);
    if (!span)
        span = spans_take_fresh(pages_take_own(blocks, blocks), class, allocator->young);
    if (!span)
        span = spans_take_holed(class, allocator->young, bytes, true);
    return span ? span : spans_take_fresh(pages_take(blocks, blocks), class, allocator->young);
}

static struct claim claim_shared_cell(struct allocator *allocator, struct cell_class *class)
{
    heap_lock();
    uint32_t *open = &class->open[parity_of(allocator->young)];
    struct block *span = *open ? &heap.blocks[*open] : take_spans(allocator, class, 0);
    struct claim claim = {0};
    while (span && !(claim = claim_cells(allocator, span, 0)).bytes)
        span = take_spans(allocator, class, 0);
    *open = span ? span->first : 0;
    class->shared_bytes += claim.bytes;
    if (class->shared_bytes >= EARNING_BYTES)
        layout_assign_run(class);
    heap_unlock();
    return claim;
}

/* Spans with holes and empty blocks both come in growing batches, to take the lock less often. */
static struct block *take_own_spans(struct allocator *allocator, struct cell_class *class,
                                    size_t bytes)
{
    struct extent *reserve = &allocator->reserve;
    bool single = class->span_blocks == 1;
    if (single && reserve->blocks &&
        !atomic_load_explicit(&class->holed[os_shard()], memory_order_relaxed)) {
        reserve->blocks--;
        return spans_format((struct extent){reserve->first++, 1}, class);
    }
    heap_lock();
    struct block *span = take_spans(allocator, class, MIN(bytes, LARGEST_RESERVE * BLOCK_BYTES));
    if (span && single && !span->counted && !reserve->blocks && allocator->batches++) {
        *reserve = pages_take_own(1, MIN(allocator->batches, LARGEST_RESERVE));
        spans_reserve(*reserve, allocator->young);
    }
    heap_unlock();
    return span;
}

/* Returns the first cell of a new run from the run's span, or moves on to its next span and returns
 * NULL. */
ALWAYS_INLINE void *start_run(struct allocator *allocator, size_t index)
{
    struct mf_run_ *run = &allocator->table->runs[index];
    struct run_notes *notes = &allocator->table->notes[index];
    struct block *span = &heap.blocks[notes->span];
    struct claim claim =
        claim_cells(allocator, span, MIN(notes->bytes_now + notes->bytes_before, LONGEST_RUN));
    if (!claim.bytes) {
        notes->span = span->next;
        return NULL;
    }
    notes->bytes_now = (uint32_t)MIN(notes->bytes_now + claim.bytes, UINT32_MAX / 2);
    run->cursor = (uintptr_t)claim.start;
    run->limit = claim.chained ? 0 : (uintptr_t)claim.end;
    run->chain_limit = (uintptr_t)claim.end;
    void *cell = NULL;
    mf_bump_(index * sizeof *run, (size_t)span->granules * GRANULE, &cell);
    return cell;
}

static void *next_run(struct allocator *allocator, size_t index)
{
    void *cell = NULL;
    while (!cell && allocator->table->notes[index].span)
        cell = start_run(allocator, index);
    return cell;
}

/* The index of the thread's run for the class, entered in its list; 0 if it cannot have one. */
static uint32_t list_run(struct allocator *allocator, const struct cell_class *class)
{
    uint32_t index = atomic_load_explicit(&class->run, memory_order_relaxed);
    if (!index || allocator->closed)
        return 0;
    if (!allocator->table) {
        /* A thread that allocates next to nothing is spared the table. */
        if (allocator->cells_taken < CELLS_WITHOUT_TABLE)
            return 0;
        allocator->table = os_map(sizeof *allocator->table);
        if (!allocator->table)
            return 0;
        mf_this_thread_.runs = allocator->table->runs;
    }
    struct run_notes *notes = &allocator->table->notes[index];
    if (!notes->listed) {
        notes->listed = true;
        notes->next = (uint16_t)allocator->active;
        allocator->active = index;
    }
    return index;
}

/* The run has nothing left, and no span. */
static NOINLINE void *refill_from_new_span(struct allocator *allocator, struct cell_class *class)
{
    uint32_t index = list_run(allocator, class);
    struct run_notes *notes = index ? &allocator->table->notes[index] : NULL;
    size_t earning = MAX(EARNING_BYTES, (class->span_blocks - 1) * BLOCK_BYTES / 2) + class->bytes;
    /* With the limit in sight, the rest of a span that a thread seldom uses will be missed. */
    if (pages_taken_bytes() > pages_capacity() / 8)
        earning = 2 * class->span_blocks * BLOCK_BYTES;
    if (notes && notes->bytes_now + notes->bytes_before >= earning) {
        size_t batch = (notes->bytes_now + notes->bytes_before) / 8;
        for (struct block *span; (span = take_own_spans(allocator, class, batch));) {
            notes->span = span->first;
            void *cell = next_run(allocator, index);
            if (cell)
                return cell;
        }
    }
    struct claim claim = claim_shared_cell(allocator, class);
    zero(claim.start, claim.bytes);
    allocator->cells_taken++;
    if (notes)
        notes->bytes_now += (uint32_t)claim.bytes;
    return claim.start;
}

void *allocator_refill(struct allocator *allocator, struct cell_class *class)
{
    uint32_t index = atomic_load_explicit(&class->run, memory_order_relaxed);
    void *cell = likely(allocator->table) ? next_run(allocator, index) : NULL;
    return likely(cell) ? cell : refill_from_new_span(allocator, class);
}

struct extent allocator_zeroed_extent(size_t capacity, size_t bytes)
{
    size_t blocks = round_up(capacity, BLOCK_BYTES) / BLOCK_BYTES;
    heap_lock();
    struct extent extent = pages_take(blocks, blocks);
    heap_unlock();
    char *start = heap.base + (size_t)extent.first * BLOCK_BYTES;
    sanitizers_reuse(start, (size_t)extent.blocks * BLOCK_BYTES);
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

/* Cells from `address` on, in the run's span, count as not handed out. */
static void move_frontier(const struct run_notes *notes, uintptr_t address)
{
    struct block *span = &heap.blocks[notes->span];
    size_t granule = (address - (uintptr_t)heap.base - span_offset(span)) / GRANULE;
    atomic_store_explicit(&span->frontier, (uint32_t)granule, memory_order_relaxed);
}

static void retire_run(struct mf_run_ *run, struct run_notes *notes, bool interrupted)
{
    if (notes->span) {
        size_t unused = run->chain_limit - run->cursor;
        size_t in_flight = interrupted && unused ? heap.blocks[notes->span].class->bytes : 0;
        move_frontier(notes, run->cursor + in_flight);
        notes->bytes_now -= (uint32_t)MIN(unused, notes->bytes_now);
    }
    run->limit = run->chain_limit = 0;
    notes->span = 0;
    notes->bytes_before = notes->bytes_now;
    notes->bytes_now = 0;
}

void allocator_retire(struct allocator *allocator, bool interrupted)
{
    uint32_t still_active = 0;
    for (uint32_t index = allocator->active, next; index; index = next) {
        struct run_notes *notes = &allocator->table->notes[index];
        next = notes->next;
        retire_run(&allocator->table->runs[index], notes, interrupted);
        notes->listed = notes->bytes_before;
        if (notes->listed) {
            notes->next = (uint16_t)still_active;
            still_active = index;
        }
    }
    allocator->active = still_active;
    allocator->reserve.blocks = 0;
    allocator->batches -= allocator->batches / 4;
    allocator_bill(allocator);
}

void allocator_close(struct allocator *allocator)
{
    allocator_retire(allocator, false);
    mf_this_thread_.runs = (struct mf_run_ *)allocator_no_runs;
    os_unmap(allocator->table, sizeof *allocator->table);
    *allocator = (struct allocator){.young = allocator->young, .closed = true};
}

void allocator_hide_unused(const struct allocator *allocator, bool hide)
{
    const struct run_table *table = allocator->table;
    for (uint32_t index = allocator->active; index; index = table->notes[index].next) {
        const struct mf_run_ *run = &table->runs[index];
        if (table->notes[index].span)
            move_frontier(&table->notes[index], hide ? run->cursor : run->chain_limit);
    }
}

size_t allocator_bill(struct allocator *allocator)
{
    size_t bytes = allocator->unbilled;
    allocator->unbilled = 0;
    if (bytes)
        atomic_fetch_add_explicit(&total.bytes, bytes, memory_order_relaxed);
    return bytes;
}

uint64_t allocator_total(void)
{
    return atomic_load_explicit(&total.bytes, memory_order_relaxed);
}
