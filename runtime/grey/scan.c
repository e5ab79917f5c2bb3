/* The marking loop. A marker uses the chunk that it took as its stack, and works in batches, so
 * that many cache misses are under way at once: it reads the pointers of a batch of objects and
 * prefetches their colours, then paints what is condemned and prefetches those objects. */
#include "grey/scan.h"

#include "heap/layout.h"
#include "heap/written.h"
#include "os/memory.h"

enum {
    THIN = 4, /* with no more grey objects than this, there is nothing to batch */
    /* Objects lie in order if there is this much work between changes of block. */
    WORK_PER_JUMP = 1024,
    FREE_JUMPS = 2,
    WIDE = 0xff,    /* an object is wide if all of these words may be pointers */
    STRETCH = 1024, /* the bytes that are prefetched at once along a list */
    STRETCHES_AHEAD = 2,
    SHORT_BATCH = 16,
    BATCH = 48,
    WORK_PER_PROCEDURE = 128,
    PAGE_PREFETCH = 2048, /* how far ahead of the scan of a written page */
};

static _Alignas(CACHE_LINE) _Atomic uint64_t rescan_total;

/* Entries whose objects are on their way into the cache. */
struct batch {
    size_t entries[BATCH];
    uint64_t pointers[BATCH];
    size_t count;
};

/* Pointers that have been read, and whose colours are on their way into the cache. */
struct edges {
    size_t offsets[EDGES];
    size_t count;
    size_t rescan_work;
};

/* No branch: whether a field is null is seldom predictable. */
ALWAYS_INLINE size_t note_edge(const struct view *view, struct edges *edges, size_t count,
                               uintptr_t word)
{
    size_t offset = (word & view->mask) - view->base;
    bool in_heap = offset < view->top;
    edges->offsets[count] = offset;
    size_t granule = offset / GRANULE & -(size_t)in_heap;
    __builtin_prefetch(view->colours + granule, 1);
    __builtin_prefetch(view->blocks + granule / BLOCK_GRANULES);
    return count + in_heap;
}

ALWAYS_INLINE size_t words_up_to_last(uint64_t pointers)
{
    return 64 - (size_t)__builtin_clzll(pointers);
}

ALWAYS_INLINE bool is_wide(uint64_t pointers)
{
    return (pointers & WIDE) == WIDE;
}

/* Returns the first granule of the object that has this painted one. Most pointers are to the
 * start, and branches let the processor run ahead on that. */
ALWAYS_INLINE size_t paint_black(const struct view *view, const struct block *block, size_t granule)
{
    if (block->granules == 1) {
        paint(view->colours + granule, 1, view->black);
    } else if (block->granules == 2) {
        granule = round_down(granule, 2);
        paint(view->colours + granule, 2, view->black);
    } else {
        if (unlikely(!is_cell_start(block, granule)))
            granule = cell_start(block, granule * GRANULE) / GRANULE;
        paint(view->colours + granule, painted_granules(block), view->black);
    }
    return granule;
}

/* Paints the object at `offset` black if it is condemned, and pushes it if it may hold pointers.
 * Plain loads will do, since the blocks of condemned objects change only when threads are
 * allocating beside the marker. */
ALWAYS_INLINE size_t *visit(const struct view *view, size_t offset, size_t *top, bool in_order)
{
    const struct block *block = &view->blocks[offset / BLOCK_BYTES];
    unsigned colour = view->colours[offset / GRANULE];
    if (!(colour & view->condemned)) {
        if (likely(colour & ANY_COLOUR) || !(offset = sparse_cell_start(block, offset)))
            return top;
        block = &view->blocks[offset / BLOCK_BYTES];
        if (!(view->colours[offset / GRANULE] & view->condemned))
            return top;
    }
    if (view->beside_allocation && !heap_is_handed_out(offset, heap_paint_at(offset)))
        return top;
    bool traced = block->pointers;
    *top = paint_black(view, block, offset / GRANULE) * GRANULE;
    if (in_order && !traced) {
        __asm__(""); /* a branch again, or the next pop would wait for the block */
        return top;
    }
    return top + traced;
}

/* Calls the object's mark procedure, but only in a stop: the next stop calls it for every black
 * object anyway. Returns the work. */
static size_t call_procedure(const struct view *view, const struct layout *layout, size_t object)
{
    if (view->beside_allocation)
        return 0;
    layout->procedure(layout, object);
    return WORK_PER_PROCEDURE;
}

/* Reads a slice of an object that is too big for block.pointers to describe, and pushes the rest in
 * halves for others to take. */
UNSANITIZED static size_t *read_slice(struct view view, size_t entry, size_t *top,
                                      struct edges *edges, size_t *work)
{
    size_t start = start_of(entry);
    const struct block *span = heap_span_at(start);
    size_t object = cell_start(span, start);
    size_t end = object + span_object_bytes(span);
    const struct layout *layout = span->class->layout;
    if (unlikely(layout->procedure)) {
        *work += call_procedure(&view, layout, object);
        return top;
    }
    size_t log = entry >> SLICE_SHIFT;
    if (!log)
        log = 64 - (size_t)__builtin_clzl(end - object - 1);
    while (log > SMALLEST_SLICE_LOG) {
        size_t upper = start + ((size_t)1 << --log);
        if (upper < end)
            *top++ = upper | log << SLICE_SHIFT;
    }
    const volatile mf_word_ *words = (const mf_word_ *)(view.base + start);
    size_t length = MIN(end - start, (size_t)1 << log) / WORD;
    *work += length;

    size_t count = edges->count;
    if (layout->conservative) {
        for (size_t i = 0; i < length; i += 64)
            for (uint64_t left = candidates_among(&view, words + i, MIN(length - i, 64)); left;)
                count = note_edge(&view, edges, count, words[i + bitmap_pop(&left)]);
    } else {
        size_t head = layout->head_words;
        size_t wrap = head + layout->period_words;
        size_t position = layout_position(layout, (start - object) / WORD);
        for (size_t i = 0; i < length; i++) {
            if (bitmap_get(layout->bits, position))
                count = note_edge(&view, edges, count, words[i]);
            position = position + 1 < wrap ? position + 1 : head;
        }
    }
    edges->count = count;
    return top;
}

/* Which of the 64 words from `start` on lie in black objects. */
ALWAYS_INLINE uint64_t black_words(const struct view *view, const struct block *span, size_t start)
{
    if (span->large) {
        size_t end = span_offset(span) + span_object_bytes(span);
        size_t words = start < end ? MIN((end - start) / WORD, 64) : 0;
        bool black = view->colours[span_offset(span) / GRANULE] & view->black;
        return black && words ? UINT64_MAX >> (64 - words) : 0;
    }
    const volatile byte_vector *colours = (const byte_vector *)(view->colours + start / GRANULE);
    uint8_t black = (uint8_t)view->black;
    uint64_t bits = vector_lane_bits((byte_vector)((colours[0] & black) != 0)) |
                    vector_lane_bits((byte_vector)((colours[1] & black) != 0)) << 32;
    /* A granule has two words, so each bit is doubled. */
    bits = (bits | bits << 8) & UINT64_C(0x00ff00ff00ff00ff);
    bits = (bits | bits << 4) & UINT64_C(0x0f0f0f0f0f0f0f0f);
    bits = (bits | bits << 2) & UINT64_C(0x3333333333333333);
    return ((bits | bits << 1) & UINT64_C(0x5555555555555555)) * 3;
}

static size_t call_procedures_in_page(const struct view *view, const struct block *span,
                                      size_t page)
{
    size_t work = 0, step = span->large ? WRITTEN_PAGE : span->class->bytes;
    size_t object = cell_start(span, page);
    if (object < page && span->large)
        return 0;
    for (object += object < page ? step : 0; object < page + WRITTEN_PAGE; object += step)
        if (view->colours[object / GRANULE] & view->black)
            work += call_procedure(view, span->class->layout, object);
    return work;
}

/* Reads the black objects in a written page until there are enough edges, and pushes the rest. Most
 * of their pointers lead to black objects, so those are sifted out at once. */
UNSANITIZED static size_t *read_page(struct view view, size_t entry, size_t *top,
                                     struct edges *edges, size_t *work)
{
    size_t at = start_of(entry), end = round_down(at, WRITTEN_PAGE) + WRITTEN_PAGE;
    const struct block *span = heap_span_at(at);
    bool exact = !span->class->layout->conservative;
    size_t count = edges->count, done = 0;
    if (unlikely(span->class->layout->procedure)) {
        done = call_procedures_in_page(&view, span, at);
        at = end;
    }
    for (; at < end && count + 64 < EDGES; at += 64 * WORD, done += 2) {
        const volatile mf_word_ *words = (const mf_word_ *)(view.base + at);
        uint64_t left = black_words(&view, span, at);
        if (!left)
            continue;
        for (size_t line = 0; line < 64 * WORD; line += CACHE_LINE)
            __builtin_prefetch((const char *)words + PAGE_PREFETCH + line);
        left &= candidates_among(&view, words, 64);
        for (done += 32; left; done += 3) {
            unsigned i = bitmap_pop(&left);
            size_t offset = (words[i] & view.mask) - view.base;
            if (offset < view.top && unlikely(!(view.colours[offset / GRANULE] & view.black)) &&
                (!exact || span_traces(span, at + i * WORD)))
                edges->offsets[count++] = offset;
        }
    }
    if (at < end)
        *top++ = at | (size_t)REST_OF_PAGE << SLICE_SHIFT;
    edges->count = count;
    edges->rescan_work += done;
    *work += done;
    return top;
}

ALWAYS_INLINE uint64_t pointers_of(const struct view *view, size_t entry)
{
    return entry >> SLICE_SHIFT ? UINT64_MAX : view->blocks[entry / BLOCK_BYTES].pointers;
}

/* A list can only be marked one miss at a time. But one that was allocated in order, among other
 * objects, goes through memory in one direction, in steps too uneven for the processor. */
ALWAYS_INLINE void prefetch_along(const struct view *view, size_t *known_stretch, size_t entry)
{
    size_t step = entry / STRETCH - *known_stretch;
    *known_stretch += step;
    if (step != 1 && step != (size_t)-1)
        return;
    const char *ahead =
        (const char *)view->base + (*known_stretch + STRETCHES_AHEAD * step) * STRETCH;
#pragma GCC unroll 16
    for (size_t at = 0; at < STRETCH; at += CACHE_LINE)
        __builtin_prefetch(ahead + at);
}

/* Scans each object at once, for as long as batches would gain nothing: the structure is thin, like
 * a list, or lies in order, so that the processor prefetches it. Pointers into other blocks are
 * likely to miss the cache, and join the edges. Stops at a wide object, or with enough edges. */
ALWAYS_INLINE size_t *scan_directly(const struct view *view, size_t *bottom, size_t *top,
                                    struct edges *edges, size_t most_work, size_t *work,
                                    size_t *stretch)
{
    size_t jumps = 0;
    size_t work_before = *work;
    size_t known_stretch = 0, known_block = 0;
    uint64_t known_pointers = 0;
    while ((size_t)(top - bottom) - 1 < CHUNK_ENTRIES - STACK_RESERVE && *work < most_work) {
        /* Remembered, so that the next object's address waits for one load and not for two. */
        if (unlikely(top[-1] / STRETCH != known_stretch)) {
            known_stretch = top[-1] / STRETCH;
            prefetch_along(view, stretch, top[-1]);
            jumps += top[-1] / BLOCK_BYTES != known_block;
            known_block = top[-1] / BLOCK_BYTES;
            known_pointers = pointers_of(view, top[-1]);
            bool scattered = jumps > FREE_JUMPS + (*work - work_before) / WORK_PER_JUMP;
            if (is_wide(known_pointers) || (scattered && top - bottom > THIN))
                break;
        }
        uint64_t pointers = known_pointers;
        const volatile mf_word_ *words = (const mf_word_ *)(view->base + *--top);
        *work += WORK_PER_OBJECT;
        do {
            size_t offset = (words[bitmap_pop(&pointers)] & view->mask) - view->base;
            if (offset < view->top) {
                ++*work;
                if (likely(offset / BLOCK_BYTES == known_block)) {
                    top = visit(view, offset, top, true);
                } else {
                    edges->count = note_edge(view, edges, edges->count, offset + view->base);
                    most_work = edges->count < ENOUGH_EDGES ? most_work : 0;
                }
            }
        } while (pointers);
    }
    return top;
}

/* Reads the pointers of objects in the batch, until there are enough. The rest go back. */
ALWAYS_INLINE size_t *read_batch(const struct view *view, const struct batch *batch, size_t *top,
                                 struct edges *edges, size_t *work)
{
    size_t count = 0;
    size_t done = 0;
    for (; done < batch->count && count < ENOUGH_EDGES; done++) {
        size_t entry = batch->entries[done];
        uint64_t pointers = batch->pointers[done];
        if (unlikely(pointers == UINT64_MAX)) {
            size_t words = 0;
            bool is_page = entry >> SLICE_SHIFT == REST_OF_PAGE;
            edges->count = count;
            top = (is_page ? read_page : read_slice)(*view, entry, top, edges, &words);
            count = edges->count;
            *work += words;
            /* A slice may have pushed all the halves that there is room for. */
            if (is_page)
                continue;
            done++;
            break;
        }
        const volatile mf_word_ *words = (const mf_word_ *)(view->base + entry);
        if (is_wide(pointers))
            pointers &= candidates_among(view, words, words_up_to_last(pointers));
        while (pointers)
            count = note_edge(view, edges, count, words[bitmap_pop(&pointers)]);
    }
    for (size_t i = batch->count; i > done;)
        *top++ = batch->entries[--i];
    edges->count = count;
    *work += done * WORK_PER_OBJECT + count;
    return top;
}

ALWAYS_INLINE size_t *pop_batch(const struct view *view, size_t *top, size_t count,
                                struct batch *batch, size_t *stretch)
{
    if (count <= SHORT_BATCH)
        prefetch_along(view, stretch, top[-1]);
    size_t taken = 0;
    for (size_t more_lines = 0; taken < count; taken++) {
        size_t entry = batch->entries[taken] = *--top;
        uint64_t pointers = batch->pointers[taken] = pointers_of(view, entry);
        const char *start = (const char *)view->base + entry;
        if (likely(pointers < 1 << GRANULE / WORD)) {
            __builtin_prefetch(start);
            continue;
        }
        start = (const char *)view->base + start_of(entry);
        const char *last = start + (words_up_to_last(pointers) - 1) * WORD;
        for (__builtin_prefetch(last); start < last; start += CACHE_LINE, more_lines++)
            __builtin_prefetch(start);
        count = more_lines < 2 * BATCH ? count : 0;
    }
    batch->count = taken;
    return top;
}

ALWAYS_INLINE size_t *visit_all(const struct view *view, struct edges *edges, size_t *top)
{
    for (size_t i = edges->count; i--;)
        top = visit(view, edges->offsets[i], top, false);
    edges->count = 0;
    return top;
}

/* Scans from the chunk until `most_work` is done, or it is empty or nearly full. */
ALWAYS_INLINE size_t scan_with(struct view view, struct chunk *chunk, size_t most_work)
{
    size_t *const bottom = chunk->entries;
    size_t *top = bottom + chunk->count;
    struct batch batch;
    struct edges edges;
    edges.count = edges.rescan_work = 0;
    size_t work = 0, stretch = 0;
    while (work < most_work && top + edges.count <= bottom + CHUNK_ENTRIES - STACK_RESERVE) {
        if (top - bottom <= THIN || !work) {
            top = scan_directly(&view, bottom, visit_all(&view, &edges, top), &edges, most_work,
                                &work, &stretch);
            if (top == bottom && edges.count)
                continue;
            if (top == bottom || work >= most_work ||
                top + edges.count > bottom + CHUNK_ENTRIES - STACK_RESERVE)
                break;
        }
        /* The last batch's edges are visited while this one's objects arrive. */
        top = pop_batch(&view, top, MIN((size_t)(top - bottom), MIN(most_work, BATCH)), &batch,
                        &stretch);
        top = visit_all(&view, &edges, top);
        top = read_batch(&view, &batch, top, &edges, &work);
    }
    chunk->count = (size_t)(visit_all(&view, &edges, top) - bottom);
    if (edges.rescan_work)
        atomic_fetch_add_explicit(&rescan_total, edges.rescan_work, memory_order_relaxed);
    return work;
}

/* The loop is compiled twice, so that only plain stores pay for looking out for new objects. */
UNSANITIZED size_t scan_chunk(struct view view, struct chunk *chunk, size_t most_work)
{
    view.beside_allocation = false;
    return scan_with(view, chunk, most_work);
}

UNSANITIZED size_t scan_chunk_beside_allocation(struct view view, struct chunk *chunk,
                                                size_t most_work)
{
    view.beside_allocation = true;
    return scan_with(view, chunk, most_work);
}

uint64_t scan_rescan_work(void)
{
    return atomic_load_explicit(&rescan_total, memory_order_relaxed);
}
