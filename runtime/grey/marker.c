/* The marking loop. A marker uses the chunk that it took as its stack, and passes what it pops
 * through a short queue, so that an object has been prefetched by the time it is scanned. */
#include "grey/marker.h"

#include "grey/shade.h"
#include "heap/layout.h"

enum {
    QUEUE = 8,
    /* An entry's top byte is 0 for a whole object, or else the log of its slice's bytes. */
    SLICE_SHIFT = 56,
    SMALLEST_SLICE_LOG = 10,
    /* The most that scanning one entry pushes, and room to put the queue back. */
    STACK_RESERVE = (1 << SMALLEST_SLICE_LOG) / WORD + SLICE_SHIFT + QUEUE,
    /* How often to look at the clock and at other markers' needs. */
    WORK_PER_CHECK = 2048,
    FEWEST_TO_SHARE = 2,
};

static struct {
    _Alignas(CACHE_LINE) _Atomic unsigned admitted; /* the marking word, or 0 */
    _Alignas(CACHE_LINE) _Atomic bool hungry;       /* a marker found no work */
    _Alignas(CACHE_LINE) _Atomic uint64_t work;
} markers;

/* Copies of what the loop reads. A store to a colour could alias the originals. */
struct view {
    uintptr_t base, mask;
    size_t top;
    uint8_t *colours;
    const struct block *blocks;
    unsigned condemned, black;
};

static struct view view_under(unsigned word)
{
    return (struct view){
        (uintptr_t)heap.base, mf_the_heap_.pointer_mask, heap_top(),    heap.colours,
        heap.blocks,          condemned_in(word),        black_in(word)};
}

/* Every thread has answered step 3, so the paint and the blocks of what is condemned are fixed. */
ALWAYS_INLINE size_t *visit(const struct view *view, uintptr_t word, size_t *top)
{
    size_t offset = (word & view->mask) - view->base;
    if (offset >= view->top)
        return top;
    const struct block *block = &view->blocks[offset / BLOCK_BYTES];
    unsigned colour = view->colours[offset / GRANULE];
    if (!(colour & view->condemned)) {
        if (likely(colour != FREE) || !block->large)
            return top;
        offset = span_offset(block);
        block = &view->blocks[offset / BLOCK_BYTES];
        if (!(view->colours[offset / GRANULE] & view->condemned))
            return top;
    }
    /* Most pointers are to the start, and a branch lets the processor run ahead on that. */
    size_t object = cell_start(block, offset);
    if (unlikely(object != offset)) {
        offset = object;
        __asm__("" : "+r"(offset));
    }
    uint64_t pointers = block->pointers;
    paint(view->colours + offset / GRANULE, block->granules, view->black);
    if (pointers)
        *top++ = offset;
    return top;
}

/* Scans a slice of an object that has no mask, and pushes the rest in halves for others to take. */
UNSANITIZED static size_t *scan_slice(struct view view, size_t entry, size_t *top, size_t *work)
{
    size_t start = entry & (((size_t)1 << SLICE_SHIFT) - 1);
    const struct block *span = heap_span_at(start);
    size_t object = cell_start(span, start);
    size_t end = object + span_object_bytes(span);
    size_t log = entry >> SLICE_SHIFT;
    if (!log)
        log = 64 - (size_t)__builtin_clzl(end - object - 1);
    while (log > SMALLEST_SLICE_LOG) {
        size_t upper = start + ((size_t)1 << --log);
        if (upper < end)
            *top++ = upper | log << SLICE_SHIFT;
    }
    const volatile mf_word_ *words = (const mf_word_ *)(view.base + start);
    size_t count = MIN(end - start, (size_t)1 << log) / WORD;
    *work += count;

    const struct layout *layout = span->class->layout;
    if (layout->conservative) {
        for (size_t i = 0; i < count; i++)
            top = visit(&view, words[i], top);
        return top;
    }
    size_t head = layout->head_words;
    size_t wrap = head + layout->period_words;
    size_t position = layout_position(layout, (start - object) / WORD);
    for (size_t i = 0; i < count; i++) {
        if (bitmap_get(layout->bits, position))
            top = visit(&view, words[i], top);
        position = position + 1 < wrap ? position + 1 : head;
    }
    return top;
}

/* Scans from the chunk until `most_work` is done, or it is empty or nearly full. */
UNSANITIZED static size_t scan(struct view view, struct chunk *chunk, size_t most_work)
{
    size_t *const bottom = chunk->entries;
    size_t *top = bottom + chunk->count;
    size_t queue[QUEUE];
    size_t in = 0;
    size_t out = 0;
    size_t work = 0;
    while (work < most_work && top <= bottom + CHUNK_ENTRIES - STACK_RESERVE) {
        while (top > bottom && in - out < QUEUE) {
            size_t entry = queue[in++ % QUEUE] = *--top;
            __builtin_prefetch((const char *)view.base + entry);
        }
        if (in == out)
            break;
        size_t entry = queue[out++ % QUEUE];
        work += WORK_PER_OBJECT;
        uint64_t pointers =
            entry >> SLICE_SHIFT ? UINT64_MAX : view.blocks[entry / BLOCK_BYTES].pointers;
        if (unlikely(pointers == UINT64_MAX)) {
            size_t slice_work = 0;
            top = scan_slice(view, entry, top, &slice_work);
            work += slice_work;
            continue;
        }
        const volatile mf_word_ *words = (const mf_word_ *)(view.base + entry);
        do {
            top = visit(&view, words[bitmap_pop(&pointers)], top);
            work++;
        } while (pointers);
    }
    while (in > out)
        *top++ = queue[--in % QUEUE];
    chunk->count = (size_t)(top - bottom);
    return work;
}

/* Gives away the older half of the stack, which tends to lead to the most work. */
static bool share(unsigned parity, struct chunk *stack, bool must)
{
    struct chunk *gift = chunk_new();
    if (!gift && !must)
        return false;
    size_t half = stack->count / 2;
    for (size_t i = 0; gift && i < half; i++)
        gift->entries[gift->count++] = stack->entries[i];
    stack->count -= half;
    for (size_t i = 0; i < stack->count; i++) {
        stack->entries[i] = stack->entries[half + i];
        __asm__(""); /* or the compiler calls memmove, which sanitizers intercept */
    }
    if (gift)
        grey_push(parity, gift);
    else
        grey_overflow(parity);
    return gift;
}

/* Returns the work done when the chunk is empty, or the work or the time is used up. */
static size_t drain(unsigned word, struct chunk *chunk, size_t most_work, uint64_t deadline)
{
    struct view view = view_under(word);
    size_t work = 0;
    do {
        if (chunk->count > CHUNK_ENTRIES - STACK_RESERVE)
            share(parity_of(word), chunk, true);
        else if (work && chunk->count >= FEWEST_TO_SHARE &&
                 atomic_load_explicit(&markers.hungry, memory_order_relaxed) &&
                 share(parity_of(word), chunk, false))
            atomic_store_explicit(&markers.hungry, false, memory_order_relaxed);
        work += scan(view, chunk, MIN(most_work - work, WORK_PER_CHECK));
    } while (chunk->count && work < most_work && (deadline == FOREVER || os_now() < deadline));
    return work;
}

void markers_admit(unsigned word)
{
    atomic_store_explicit(&markers.hungry, false, memory_order_relaxed);
    atomic_store(&markers.admitted, word);
}

void markers_dismiss(void)
{
    atomic_store(&markers.admitted, 0);
}

static void ask_to_share(void)
{
    if (!atomic_load_explicit(&markers.hungry, memory_order_relaxed))
        atomic_store_explicit(&markers.hungry, true, memory_order_relaxed);
}

size_t marker_run(size_t most_work, uint64_t deadline)
{
    size_t work = 0;
    for (unsigned word; work < most_work && (word = atomic_load(&markers.admitted));) {
        unsigned parity = parity_of(word);
        struct chunk *chunk = grey_take(parity);
        if (!chunk) {
            if (!grey_is_drained(parity))
                ask_to_share();
            break;
        }
        /* A marker that was held up may have taken a later cycle's chunk. From here on, the chunk
         * keeps its cycle's marking from ending. */
        if (atomic_load(&markers.admitted) == word)
            work += drain(word, chunk, most_work - work, deadline);
        grey_return(parity, chunk);
        if (deadline != FOREVER && os_now() >= deadline)
            break;
    }
    if (work)
        atomic_fetch_add_explicit(&markers.work, work, memory_order_relaxed);
    return work;
}

bool marker_wants_work(void)
{
    unsigned word = atomic_load_explicit(&markers.admitted, memory_order_relaxed);
    if (word && grey_has_work(parity_of(word)))
        return true;
    if (word)
        ask_to_share();
    return false;
}

uint64_t marker_total_work(void)
{
    return atomic_load_explicit(&markers.work, memory_order_relaxed);
}

void marker_rescan(const struct block *span)
{
    /* The pool may be empty. */
    static struct chunk stack;
    unsigned word = atomic_load(&markers.admitted);
    for (size_t cell = 0; span->pointers && cell < span->class->span_cells; cell++) {
        size_t object = span_offset(span) + cell * span->class->bytes;
        if (heap_paint_at(object) == black_in(word)) {
            stack.entries[stack.count++] = object;
            drain(word, &stack, SIZE_MAX, FOREVER);
        }
    }
}
