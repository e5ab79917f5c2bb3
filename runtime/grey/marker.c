/* Lets markers in and out, and shares the grey set among them. scan.c has their inner loop. */
#include "grey/marker.h"

#include "grey/scan.h"
#include "grey/shade.h"
#include "heap/layout.h"
#include "os/assert.h"

enum {
    /* How often to look at the clock and at other markers' needs. */
    WORK_PER_CHECK = 8192,
    FEWEST_TO_SHARE = 2,
};

static struct {
    _Alignas(CACHE_LINE) _Atomic unsigned admitted; /* the marking word, or 0 */
    _Alignas(CACHE_LINE) _Atomic bool hungry;       /* a marker found no work */
    _Alignas(CACHE_LINE) _Atomic uint64_t work;
    _Atomic unsigned inside;
} markers;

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
    valgrind_ignore_errors(true);
    do {
        if (chunk->count > CHUNK_ENTRIES - STACK_RESERVE)
            share(parity_of(word), chunk, true);
        else if (work && chunk->count >= FEWEST_TO_SHARE &&
                 atomic_load_explicit(&markers.hungry, memory_order_relaxed) &&
                 share(parity_of(word), chunk, false))
            atomic_store_explicit(&markers.hungry, false, memory_order_relaxed);
        work += (view.beside_allocation ? scan_chunk_beside_allocation : scan_chunk)(
            view, chunk, MIN(most_work - work, WORK_PER_CHECK));
    } while (chunk->count && work < most_work && (deadline == FOREVER || os_now() < deadline) &&
             atomic_load_explicit(&markers.admitted, memory_order_relaxed) == word);
    chunk->count = valgrind_trust(chunk->count);
    valgrind_ignore_errors(false);
    return valgrind_trust(work);
}

void markers_admit(unsigned word)
{
    ASSERT_RULE(11, marking_is_sound(word));
    atomic_store_explicit(&markers.hungry, false, memory_order_relaxed);
    atomic_store(&markers.admitted, word);
}

void markers_dismiss(void)
{
    atomic_store(&markers.admitted, 0);
}

bool markers_are_dismissed(void)
{
    return !atomic_load(&markers.admitted);
}

bool markers_have_left(void)
{
    return !atomic_load(&markers.inside);
}

static void ask_to_share(void)
{
    if (!atomic_load_explicit(&markers.hungry, memory_order_relaxed))
        atomic_store_explicit(&markers.hungry, true, memory_order_relaxed);
}

static size_t run(size_t most_work, uint64_t deadline, bool steal)
{
    size_t work = 0;
    if (!atomic_load_explicit(&markers.admitted, memory_order_relaxed))
        return 0;
    /* Either this sees a dismissal, or markers_have_left sees this. */
    atomic_fetch_add(&markers.inside, 1);
    for (unsigned word; work < most_work && (word = atomic_load(&markers.admitted));) {
        unsigned parity = parity_of(word);
        struct chunk *chunk = grey_take(parity, steal);
        if (!chunk) {
            if (steal && !grey_is_drained(parity))
                ask_to_share();
            break;
        }
        pause_at(PAUSE_HOLDING_CHUNK);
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
    atomic_fetch_sub(&markers.inside, 1);
    return work;
}

size_t marker_run(size_t most_work, uint64_t deadline)
{
    return run(most_work, deadline, true);
}

size_t marker_run_own(size_t most_work, uint64_t deadline)
{
    return run(most_work, deadline, false);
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

void markers_forget_after_fork(void)
{
    atomic_store(&markers.inside, 0);
}

void marker_shade_page(size_t page, void *marks)
{
    mark_buffer_push(marks, parity_of(marking_word()), page | (size_t)REST_OF_PAGE << SLICE_SHIFT);
}

/* A marker that was dismissed may have left slices. The pages were all read before the stop. */
static bool is_in_black_object(size_t entry)
{
    ASSERT(entry >> SLICE_SHIFT != REST_OF_PAGE);
    size_t start = start_of(entry), object = heap_object_of((uintptr_t)heap.base + start);
    if (!object || !(heap_paint_at(object) & ANY_BLACK) || !heap_block_at(object)->pointers)
        return false;
    return start - object < (entry >> SLICE_SHIFT ? span_object_bytes(heap_span_at(object)) : 1);
}

static void drop_freed(const struct chunk *visited, void *unused)
{
    (void)unused;
    struct chunk *chunk = (struct chunk *)visited;
    size_t kept = 0;
    for (size_t i = 0; i < chunk->count; i++)
        if (is_in_black_object(chunk->entries[i]))
            chunk->entries[kept++] = chunk->entries[i];
    chunk->count = kept;
}

void marker_drop_freed(unsigned parity)
{
    grey_visit(parity, drop_freed, NULL);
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
