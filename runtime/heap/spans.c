/* Makes and frees spans, and keeps the lists of those that have holes. */
#include "heap/spans.h"

#include "heap/trim.h"
#include "heap/written.h"
#include "os/assert.h"
#include "os/memory.h"

#include <stdlib.h>

enum {
    /* A shard's open spans may leave this share of its part of the room unused, and no more than
     * MOST_OPEN_BYTES. */
    OPEN_SHARE_OF_ROOM = 32,
    MOST_OPEN_BYTES = MIB,
};

/* For one young colour. Guarded by the shard's lock. */
struct openings {
    _Alignas(CACHE_LINE) uint64_t sweeps;
    size_t bytes; /* of one span for each list that was begun since the last sweep */
};

static struct openings (*openings)[2];

bool spans_start(size_t reserved_blocks)
{
    openings = os_map(SHARDS * sizeof *openings);
    return openings && span_map_start(reserved_blocks);
}

/* A page that is read first is the system's page of zeros, and to replace that at the first write
 * interrupts every core that the program runs on. */
static void touch_colours(const struct block *block)
{
    paint(heap.colours + (block - heap.blocks) * BLOCK_GRANULES, 1, FREE);
}

struct block *spans_format(struct extent extent, struct cell_class *class)
{
    struct block *span = &heap.blocks[extent.first];
    size_t granules = class->bytes / GRANULE;
    written_expect(extent);
    for (struct block *block = span; block < span + extent.blocks; block++) {
        block->pointers = class->pointers;
        block->reciprocal = granules ? (uint32_t)((1U << RECIPROCAL_SHIFT) / granules + 1) : 0;
        block->granules = (uint16_t)MAX(granules, 1);
        block->first = extent.first;
        if (contents_of(block) != PRISTINE)
            set_contents(span, USED);
        else if (granules)
            touch_colours(block);
        block->large = !granules;
        block->sparse = !granules || (!class->pointers && class->bytes > MF_INLINE_BYTES_);
    }
    span->blocks = extent.blocks;
    span->counted = 0;
    span->next = 0;
    atomic_store_explicit(&span->frontier, 0, memory_order_relaxed);
    span->class = class;
    /* For the fence before painting, which ThreadSanitizer cannot see. */
    for (uint32_t block = 0; block < extent.blocks; block++)
        sanitizers_give(span + block);
    return span;
}

static uint32_t first_holed(const struct cell_class *class, unsigned shard)
{
    return atomic_load_explicit(&class_lists(class, shard)->holed, memory_order_relaxed);
}

static void set_first_holed(const struct cell_class *class, unsigned shard, uint32_t first)
{
    atomic_store_explicit(&class_lists(class, shard)->holed, first, memory_order_relaxed);
}

static bool is_span_sound(const struct block *span)
{
    const struct cell_class *class = span->class;
    size_t blocks = span->blocks;
    if (!class || span != &heap.blocks[span->first] || span->large != !class->bytes ||
        (span->large ? blocks < 2 : blocks != class->span_blocks))
        return false;
    for (const struct block *block = span; block < span + blocks; block++)
        if (block->first != span->first || block->pointers != class->pointers ||
            block->granules != MAX(class->bytes / GRANULE, 1))
            return false;
    return true;
}

static bool may_be_listed(const struct block *span, const struct cell_class *class)
{
    return span->class == class && span->counted < class->span_cells * class->bytes &&
           span_is_settled(span) && !span_has_young(span, YOUNG_0) &&
           !span_has_young(span, YOUNG_1);
}

static bool is_list_sound(const struct cell_class *class, unsigned shard)
{
    uint32_t first = first_holed(class, shard);
    for (size_t left = heap_top_block(); first && left; left--) {
        if (heap.blocks[first].first != first || !may_be_listed(&heap.blocks[first], class))
            return false;
        first = heap.blocks[first].next;
    }
    return !first;
}

/* The spans are noted as young under the lock, so a full sweep finds each either listed or in
 * use. */
static struct block *take_holed(struct cell_class *class, unsigned shard, unsigned young,
                                size_t bytes)
{
    if (!first_holed(class, shard))
        return NULL;
    shard_lock(shard);
    uint32_t first = first_holed(class, shard);
    size_t found = 0;
    for (uint32_t next = first; next;) {
        struct block *span = &heap.blocks[next];
        ASSERT(may_be_listed(span, class));
        span_note_young(span, young);
        found += class->span_cells * class->bytes - span->counted;
        set_first_holed(class, shard, span->next);
        next = span->next = found < bytes ? span->next : 0;
    }
    shard_unlock(shard);
    return first ? &heap.blocks[first] : NULL;
}

static struct block *steal_holed(struct cell_class *class, unsigned own, unsigned young,
                                 size_t bytes)
{
    struct block *span = NULL;
    for (unsigned i = 1, shards = os_shards(); i <= shards && !span; i++)
        span = take_holed(class, (own + i) % shards, young, bytes);
    return span;
}

bool spans_have_holes(const struct cell_class *class)
{
    for (unsigned shard = 0; shard < os_shards(); shard++)
        if (first_holed(class, shard))
            return true;
    return false;
}

/* The shard's own memory comes first, and holes before empty blocks. */
struct block *spans_take(struct cell_class *class, unsigned young, size_t bytes)
{
    unsigned shard = os_shard();
    struct block *span = take_holed(class, shard, young, bytes);
    if (span)
        return span;
    struct extent extent = stock_take(shard, class->span_blocks, false);
    if (!extent.blocks)
        extent = stock_refill_own(shard, class->span_blocks);
    if (!extent.blocks && (span = steal_holed(class, shard, young, bytes)))
        return span;
    if (!extent.blocks && !(extent = stock_refill(shard, class->span_blocks)).blocks)
        return NULL;
    span = spans_format(extent, class);
    span_note_young(span, young);
    return span;
}

uint32_t *spans_open_list(const struct cell_class *class, unsigned shard, unsigned young, bool must)
{
    unsigned parity = parity_of(young);
    struct class_lists *lists = class_lists(class, shard);
    struct openings *opened = &openings[shard][parity];
    /* One more, so that a list that was never begun is void too. */
    if (lists->opened_at[parity] != opened->sweeps + 1) {
        size_t bytes = opened->bytes + (size_t) class->span_blocks * BLOCK_BYTES;
        if (!must && bytes > MIN(pages_room() / OPEN_SHARE_OF_ROOM / os_shards(), MOST_OPEN_BYTES))
            return NULL;
        opened->bytes = bytes;
        lists->opened_at[parity] = opened->sweeps + 1;
        lists->open[parity] = 0;
    }
    return &lists->open[parity];
}

static void free_finalizers(struct block *span)
{
    void **groups = atomic_exchange(&span->finalizers, NULL);
    for (size_t cell = 0; cell < span->class->span_cells; cell += FINALIZER_GROUP)
        free(groups[cell / FINALIZER_GROUP]);
    free(groups);
}

/* A stock takes only blocks that lie in one huge page. Those of a growable or a trimmed span need
 * bookkeeping under the heap lock. */
static bool can_join_stock(const struct block *span)
{
    return span->first % HUGE_BLOCKS + span->blocks <= HUGE_BLOCKS && !span->growable &&
           !is_trimmed(span);
}

uint64_t spans_free(struct block *span)
{
    ASSERT(is_span_sound(span));
    if (atomic_load_explicit(&span->finalizers, memory_order_relaxed))
        free_finalizers(span);
    span_set_settled(span, false);
    written_note_old(span, false);
    _Atomic uint32_t *pins = atomic_load_explicit(&span->pins, memory_order_relaxed);
    if (pins) {
        free(pins);
        atomic_store_explicit(&span->pins, NULL, memory_order_relaxed);
    }
    span->class = NULL;
    struct extent extent = {span->first, span->blocks};
    if (can_join_stock(span)) {
        pages_forget_use(extent);
        return extent_bits(extent);
    }
    heap_lock();
    trim_take_back_all(span);
    pages_give(extent);
    heap_unlock();
    return 0;
}

uint64_t spans_free_unswept(struct block *span)
{
    span_forget_young(span);
    return spans_free(span);
}

void spans_settle(struct block *span, unsigned shard, bool has_holes)
{
    ASSERT(is_span_sound(span));
    span_set_settled(span, true);
    written_note_old(span, true);
    set_contents(span, USED);
    atomic_store_explicit(&span->frontier, 0, memory_order_relaxed);
    if (has_holes) {
        span->next = first_holed(span->class, shard);
        set_first_holed(span->class, shard, span->first);
    }
}

/* Leaves no thread a way to a span that the sweep will take. */
static void close_shard(unsigned shard, unsigned condemned)
{
    bool full = condemned & ANY_BLACK;
    shard_lock(shard);
    struct openings *opened = &openings[shard][parity_of(condemned)];
    *opened = (struct openings){.sweeps = opened->sweeps + 1};
    for (struct cell_class *class = layout_all_classes(); full && class; class = class->next) {
        ASSERT(is_list_sound(class, shard));
        if (first_holed(class, shard))
            set_first_holed(class, shard, 0);
    }
    stock_review(shard, full);
    shard_unlock(shard);
}

void spans_take_for_sweep(unsigned condemned, void (*visit)(size_t page, uint64_t spans))
{
    for (unsigned shard = 0; shard < os_shards(); shard++)
        close_shard(shard, condemned);
    span_map_take(condemned, visit);
}
