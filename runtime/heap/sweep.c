/* Sweeps colours a vector at a time, and hands the spans on. */
#include "heap/sweep.h"

#include "heap/spans.h"
#include "os/assert.h"
#include "os/memory.h"
#include "os/pause.h"
#include "os/sanitizers.h"

/* A span with a smaller share of holes is not worth allocating from. */
enum { HOLE_SHARE = 8 };

/* A huge page with spans to sweep. Jobs are numbered from 1. */
struct job {
    uint64_t spans;
    uint32_t page, next;
};

/* A shard's jobs, lowest first. */
struct queue {
    _Alignas(CACHE_LINE) _Atomic uint32_t first; /* guarded by the shard's lock; may be peeked at */
    uint32_t planned_first, planned_last;        /* sweep_begin's */
};

static struct {
    /* Set by sweep_begin, and fixed while `left` is not 0. */
    _Alignas(CACHE_LINE) unsigned condemned;
    bool thrifty;
    struct job *jobs;
    uint32_t job_count;
    struct queue *queues;

    _Alignas(CACHE_LINE) _Atomic size_t left; /* jobs that are not yet finished */
    _Atomic size_t black_bytes;
    _Atomic uint64_t freed; /* since the start */
} sweep;

bool sweep_start(void)
{
    sweep.jobs = os_map((mf_the_heap_.bytes / HUGE_PAGE + 1) * sizeof *sweep.jobs);
    sweep.queues = os_map(SHARDS * sizeof *sweep.queues);
    return sweep.jobs && sweep.queues;
}

static void plan_job(size_t page, uint64_t spans)
{
    struct queue *queue = &sweep.queues[pages_shard_of(page * HUGE_BLOCKS)];
    uint32_t job = ++sweep.job_count;
    sweep.jobs[job] = (struct job){spans, (uint32_t)page, 0};
    if (queue->planned_first)
        sweep.jobs[queue->planned_last].next = job;
    else
        queue->planned_first = job;
    queue->planned_last = job;
}

void sweep_begin(unsigned condemned, bool thrifty)
{
    ASSERT_RULE(1, sweep_is_done());
    sweep.condemned = condemned;
    sweep.thrifty = thrifty;
    sweep.job_count = 0;
    spans_take_for_sweep(condemned, plan_job);
    atomic_store_explicit(&sweep.black_bytes, 0, memory_order_relaxed);
    atomic_store_explicit(&sweep.left, sweep.job_count, memory_order_relaxed);
    for (struct queue *queue = sweep.queues; queue < sweep.queues + os_shards(); queue++) {
        ASSERT(!atomic_load_explicit(&queue->first, memory_order_relaxed));
        /* Nobody writes to an empty queue, so this needs no lock. Pairs with take_job. */
        if (queue->planned_first)
            atomic_store_explicit(&queue->first, queue->planned_first, memory_order_release);
        queue->planned_first = 0;
    }
}

/* A job with no spans if the shard has none left. */
static struct job take_job(unsigned shard)
{
    _Atomic uint32_t *first = &sweep.queues[shard].first;
    struct job job = {0};
    if (!atomic_load_explicit(first, memory_order_relaxed))
        return job;
    shard_lock(shard);
    uint32_t number = atomic_load_explicit(first, memory_order_acquire);
    if (number) {
        job = sweep.jobs[number];
        atomic_store_explicit(first, job.next, memory_order_relaxed);
    }
    shard_unlock(shard);
    return job;
}

/* Clears the condemned bits of a block that nobody else is painting, and counts what is left. A
 * lane counts to 128 at most. */
UNSANITIZED static size_t sweep_block(uint8_t *colours, unsigned condemned)
{
    byte_vector *vectors = (byte_vector *)colours;
    byte_vector keep = (byte_vector){0} + (uint8_t)~condemned;
    byte_vector freed = {0};
#pragma GCC unroll 4
    for (size_t i = 0; i < BLOCK_GRANULES / VECTOR_BYTES; i++) {
        byte_vector kept = vectors[i] & keep;
        vectors[i] = kept;
        freed -= (byte_vector)(kept == FREE);
    }
    return BLOCK_GRANULES - vector_sum(freed);
}

/* Threads are painting the holes of this block, so only the bytes that die may be written. */
UNSANITIZED static size_t sweep_block_in_use(uint8_t *colours, unsigned condemned)
{
    byte_vector black = {0};
    for (uint8_t *at = colours; at < colours + BLOCK_GRANULES; at += VECTOR_BYTES) {
        byte_vector painted = *(volatile byte_vector *)at;
        byte_vector dead = (byte_vector)((painted & (uint8_t)condemned) != 0);
        black -= (byte_vector)((painted & (uint8_t)(ANY_BLACK & ~condemned)) != 0);
        if (vector_first(dead) == VECTOR_BYTES)
            continue;
        pause_at(PAUSE_SWEEP_READ_COLOURS);
        for (size_t lane = 0; lane < VECTOR_BYTES; lane++)
            if (dead[lane])
                __atomic_store_n(at + lane, FREE, __ATOMIC_RELAXED);
    }
    return vector_sum(black);
}

/* Reads one byte a cell, and writes only those that die. Returns the cells that are black. */
UNSANITIZED static size_t sweep_sparse(const struct block *span, uint8_t *colours,
                                       unsigned condemned)
{
    size_t black = 0;
    for (size_t cell = 0; cell < span->class->span_cells; cell++, colours += span->granules) {
        unsigned colour = __atomic_load_n(colours, __ATOMIC_RELAXED);
        uint8_t nowhere;
        __atomic_store_n(colour & condemned ? colours : &nowhere, FREE, __ATOMIC_RELAXED);
        black += (colour & ANY_BLACK & ~condemned) != 0;
    }
    return black;
}

/* This comes first: once a cell's colour is cleared, a thread may claim it. */
static NOINLINE void tell_sanitizers(const struct block *span)
{
    size_t cell = span->large ? (size_t)span->blocks * BLOCK_BYTES : span->class->bytes;
    size_t end = span_offset(span) + span->class->span_cells * cell;
    for (size_t dead = span_offset(span), at = dead; dead < end; dead = at += cell) {
        while (at < end && heap_paint_at(at) & sweep.condemned)
            at += cell;
        if (at > dead)
            sanitizers_free(heap.base + dead, at - dead);
    }
}

/* Returns the bytes of the span that are black. */
static size_t sweep_span(struct block *span, bool in_use)
{
    uint8_t *colours = heap.colours + span_offset(span) / GRANULE;
    if (sanitizers_are_present())
        tell_sanitizers(span);
    if (span->sparse)
        return sweep_sparse(span, colours, sweep.condemned) *
               (span->large ? (size_t)span->blocks * BLOCK_BYTES : span->class->bytes);
    if (in_use) {
        /* Pairs with the fence in may_be_torn. */
        set_contents(span, SWEPT_IN_USE);
        atomic_thread_fence(memory_order_release);
    }
    size_t granules = 0;
    for (size_t block = 0; block < span->blocks; block++, colours += BLOCK_GRANULES)
        granules += in_use ? sweep_block_in_use(colours, sweep.condemned)
                           : sweep_block(colours, sweep.condemned);
    return granules * GRANULE;
}

/* Returns by how much the used bytes fell; that may be less than nothing. Adds the blocks that are
 * to join the stock to `*emptied`. */
static size_t hand_on(struct block *span, size_t black_bytes, unsigned shard, uint64_t *emptied)
{
    ASSERT_RULE(10, !span_has_young(span, ANY_YOUNG & ~sweep.condemned));
    size_t counted = span->large ? (size_t)span->blocks * BLOCK_BYTES : span->counted;
    if (!black_bytes) {
        *emptied |= spans_free(span);
        return counted;
    }
    if (span->large) {
        spans_settle(span, shard, false);
        return 0;
    }
    size_t room = span->class->span_cells * span->class->bytes;
    size_t holes = room - black_bytes;
    bool reusable = holes && (sweep.thrifty || holes >= room / HOLE_SHARE);
    span->counted = (uint32_t)(reusable ? black_bytes : room);
    spans_settle(span, shard, reusable);
    return counted - span->counted;
}

/* What a full cycle frees has left the cache, and may be wanted for a large object or by the
 * system, so it is not kept in stock. */
static void sweep_page(size_t page, uint64_t spans, unsigned shard)
{
    struct block *blocks = &heap.blocks[page * HUGE_BLOCKS];
    size_t black_bytes[HUGE_BLOCKS];
    size_t all_black = 0;
    uint64_t finished = 0, emptied = 0;
    while (spans) {
        unsigned i = bitmap_pop(&spans);
        bool in_use = span_has_young(&blocks[i], ANY_YOUNG & ~sweep.condemned);
        all_black += black_bytes[i] = sweep_span(&blocks[i], in_use);
        finished |= (uint64_t)!in_use << i;
    }
    size_t freed = 0;
    shard_lock(shard);
    /* Downwards, so that the lists of spans with holes run upwards. */
    while (finished) {
        unsigned i = bitmap_pop_highest(&finished);
        freed += hand_on(&blocks[i], black_bytes[i], shard, &emptied);
    }
    stock_give(shard, page, emptied, !(sweep.condemned & ANY_BLACK));
    shard_unlock(shard);
    atomic_fetch_add_explicit(&sweep.freed, freed, memory_order_release);
    atomic_fetch_add_explicit(&sweep.black_bytes, all_black, memory_order_relaxed);
}

static bool sweep_for(unsigned shard)
{
    struct job job = take_job(shard);
    if (!job.spans)
        return false;
    pause_at(PAUSE_SWEEP_CLAIMED);
    sweep_page(job.page, job.spans, shard);
    /* Pairs with sweep_is_done. */
    atomic_fetch_sub_explicit(&sweep.left, 1, memory_order_release);
    return true;
}

bool sweep_some(void)
{
    for (unsigned i = 0, own = os_shard(), shards = os_shards(); i < shards && !sweep_is_done();
         i++)
        if (sweep_for((own + i) % shards))
            return true;
    return false;
}

bool sweep_own(void)
{
    return sweep_for(os_shard());
}

size_t sweep_large_now(struct block *span)
{
    size_t bytes = (size_t)span->blocks * BLOCK_BYTES, page = span->first / HUGE_BLOCKS;
    sanitizers_free(heap.base + span_offset(span), bytes);
    __atomic_store_n(&heap.colours[span_offset(span) / GRANULE], FREE, __ATOMIC_RELAXED);
    unsigned shard = os_shard();
    shard_lock(shard);
    stock_give(shard, page, spans_free_unswept(span), false);
    shard_unlock(shard);
    return bytes;
}

void sweep_count_freed(size_t bytes)
{
    atomic_fetch_add_explicit(&sweep.freed, bytes, memory_order_release);
}

bool sweep_is_done(void)
{
    return !atomic_load_explicit(&sweep.left, memory_order_acquire);
}

size_t sweep_black_bytes(void)
{
    return atomic_load_explicit(&sweep.black_bytes, memory_order_relaxed);
}

uint64_t sweep_freed_bytes(void)
{
    return atomic_load_explicit(&sweep.freed, memory_order_acquire);
}
