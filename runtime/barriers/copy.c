/* Bulk stores. Each piece is shaded and then moved while the thread is busy, so no handshake comes
 * between the two, and none waits for more than a piece. */
#include "barriers/barrier.h"

#include "fibers/fiber.h"
#include "grey/remembered.h"
#include "heap/spans.h"
#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE_BYTES = 8 * 1024, SHORT_COPY = 128, SORTED_ON_STACK = 1024 };

typedef uintptr_t __attribute__((aligned(1), may_alias)) unaligned_word;

static NOINLINE void shade_word(struct mark_buffer *marks, const char *slot, size_t offset)
{
    unsigned word = marking_word();
    unsigned colour = heap_colour_at(&offset);
    barrier_shade(marks, word, offset, colour, colour_of_slot(slot));
}

/* Shades the words that will fill whole slots of `to`. */
UNSANITIZED static void shade_piece(struct mark_buffer *marks, const char *to, const char *from,
                                    size_t bytes, unsigned slot_colour)
{
    uint8_t skipped = (uint8_t)mf_safe_colours_(mf_this_thread_.barrier, slot_colour);
    const volatile uint8_t *colours = heap.colours;
    uintptr_t mask = mf_the_heap_.pointer_mask;
    uintptr_t base = (uintptr_t)heap.base;
    size_t top = heap_top();
    size_t skew = -(uintptr_t)to % WORD;
    const volatile unaligned_word *words = (const unaligned_word *)(from + skew);
#pragma GCC unroll 4
    for (size_t i = 0; i < (bytes - MIN(skew, bytes)) / WORD; i++) {
        size_t offset = (words[i] & mask) - base;
        if (offset < top && unlikely(!(colours[offset / GRANULE] & skipped)))
            shade_word(marks, to, offset);
    }
}

UNSANITIZED static NOINLINE void check_piece(const char *to, const char *from, size_t bytes)
{
    for (size_t at = -(uintptr_t)to % WORD; at + WORD <= bytes; at += WORD) {
        uintptr_t value = *(const volatile unaligned_word *)(from + at);
        if (heap_offset_of(value) < mf_the_heap_.bytes)
            barrier_check_store(to + at, value, MAYBE_A_POINTER);
    }
}

/* Nothing is kept alive from inside such an object, so a copy into it needs no barrier, unless it
 * is a fiber's stack. */
ALWAYS_INLINE bool is_pointer_free(const void *to)
{
    size_t offset = (uintptr_t)to - (uintptr_t)heap.base;
    return offset < heap_top() && !heap_block_at(offset)->pointers &&
           layout_is_untyped(heap_span_at(offset)->class->layout) && !barrier_check_store &&
           !fibers_count();
}

/* Whether markers trace each word at `from` that will be a traced one at `to`. */
static bool traces_as_much(size_t from, size_t to)
{
    const struct block *source = heap_span_at(from);
    const struct layout *layout = source->class->layout;
    if ((from - to) % WORD)
        return false;
    if (layout->conservative)
        return true;
    const struct block *target = to < heap_top() ? heap_span_at(to) : NULL;
    return target && target->class->layout == layout &&
           layout_position(layout, (from - cell_start(source, from)) / WORD) ==
               layout_position(layout, (to - cell_start(target, to)) / WORD);
}

/* A thread's stores into its own locals have no barrier, unless another thread reads them. */
ALWAYS_INLINE bool may_have_locals_in_heap(void)
{
    uintptr_t own = (uintptr_t)os_thread_stack(os_thread_self()).low;
    return fibers_count() || heap_offset_of(own) < heap_top() ||
           heap_offset_of((uintptr_t)__builtin_frame_address(0)) < heap_top();
}

/* Between cycles, an object in a span that nobody has allocated from since the last sweep has been
 * scanned. So it points only to black objects, unless it has remembered slots or holds a stack.
 * A copy onto itself is how mf_written tells of stores that broke that rule. */
static NOINLINE bool brings_only_black(const char *to, const char *from)
{
    size_t offset = (uintptr_t)from - (uintptr_t)heap.base;
    if (to == from || offset >= heap_top() || condemned_in(marking_word()) || remembered_any() ||
        may_have_locals_in_heap())
        return false;
    const struct block *span = heap_span_at(offset);
    return !span_has_young(span, YOUNG_0) && !span_has_young(span, YOUNG_1) &&
           traces_as_much(offset, (uintptr_t)to - (uintptr_t)heap.base);
}

/* The tests of mf_needs_shading_, with those on the slots made once. */
ALWAYS_INLINE void barrier_for_piece(struct mark_buffer *marks, const char *to, const char *from,
                                     size_t bytes)
{
    const struct mf_thread_ *fast = &mf_this_thread_;
    uintptr_t offset = (uintptr_t)to + fast->minus_window;
    if (offset < fast->window_bytes && bytes <= fast->window_bytes - offset)
        return;
    size_t at = (uintptr_t)to - (uintptr_t)heap.base;
    unsigned colour = at < heap_top() ? heap_colour_at(&at) : FREE;
    if (!mf_slot_is_open_(fast->barrier, colour) &&
        !(colour == FREE && mf_is_in_stack_(to) && mf_is_in_stack_(to + bytes - 1)) &&
        (bytes <= SHORT_COPY || !brings_only_black(to, from)))
        shade_piece(marks, to, from, bytes, colour);
}

static void move_piece(char *to, const char *from, size_t bytes)
{
    struct mark_buffer spare = {0};
    struct mark_buffer *marks = barrier_enter(&spare);
    valgrind_ignore_errors(true); /* padding is read too */
    barrier_for_piece(marks, to, from, bytes);
    valgrind_ignore_errors(false);
    if (unlikely(barrier_check_store))
        check_piece(to, from, bytes);
    if (to != from)
        memmove(to, from, bytes);
    barrier_leave(marks);
}

void *mf_copy(void *to, const void *from, size_t bytes)
{
    if (!bytes)
        return to;
    if (bytes < WORD || !runtime_has_started() || is_pointer_free(to))
        return to == from ? to : memmove(to, from, bytes);
    /* Pieces meet at whole slots, and go backwards if the end of `from` would be overwritten. */
    char *start = to;
    char *end = start + bytes;
    ptrdiff_t distance = (ptrdiff_t)((uintptr_t)from - (uintptr_t)to);
    bool backwards = (uintptr_t)to - (uintptr_t)from < bytes;
    while (end - start > PIECE_BYTES) {
        char *cut = (char *)round_down(
            (uintptr_t)(backwards ? end - PIECE_BYTES : start + PIECE_BYTES), WORD);
        if (backwards) {
            move_piece(cut, cut + distance, (size_t)(end - cut));
            end = cut;
        } else {
            move_piece(start, start + distance, (size_t)(cut - start));
            start = cut;
        }
    }
    move_piece(start, start + distance, (size_t)(end - start));
    mf_keep_alive(from); /* between pieces, `distance` is all that would be left of it */
    return to;
}

/* Whether any word that would fill a whole slot of `to` looks like an address in the heap. */
UNSANITIZED static bool brings_address(const char *to, const char *from, size_t bytes)
{
    uintptr_t mask = mf_the_heap_.pointer_mask, base = (uintptr_t)heap.base;
    size_t top = heap_top();
    for (size_t at = -(uintptr_t)to % WORD; at + WORD <= bytes; at += WORD)
        if ((*(const volatile unaligned_word *)(from + at) & mask) - base < top)
            return true;
    return false;
}

void(mf_assign)(void *slot, const void *value, size_t bytes)
{
    mf_copy(slot, value, bytes);
}

_Atomic size_t barrier_foreign_writers;

static void count_foreign_writers(int change)
{
    if (unlikely(barrier_check_store))
        atomic_fetch_add(&barrier_foreign_writers, (size_t)change);
}

/* Nothing says when the next foreign write begins, so this one counts for ever. */
void mf_written(const void *start, size_t bytes)
{
    count_foreign_writers(1);
    mf_copy((void *)start, start, bytes);
}

/* qsort moves elements with plain stores and through a buffer of its own, while `compare` may run
 * whole cycles. A rooted copy keeps every element alive, and black, until all are in place. */
void mf_qsort(void *base, size_t count, size_t size, int (*compare)(const void *, const void *))
{
    size_t bytes = count * size;
    if (count < 2)
        return;
    if (!brings_address(base, base, bytes)) {
        qsort(base, count, size, compare);
        return;
    }
    size_t skew = (uintptr_t)base % WORD;
    uintptr_t on_stack[SORTED_ON_STACK / WORD + 1];
    char *copy = bytes <= SORTED_ON_STACK ? (char *)on_stack : malloc(skew + bytes);
    if (!copy)
        os_die("mf_qsort: no memory for a copy of %zu bytes", bytes);
    memset(copy, 0, skew);
    memcpy(copy + skew, base, bytes);
    if (copy != (char *)on_stack)
        mf_add_roots(copy, skew + bytes);
    count_foreign_writers(1);
    qsort(base, count, size, compare);
    mf_copy(base, base, bytes);
    count_foreign_writers(-1);
    mf_keep_alive(copy);
    if (copy != (char *)on_stack) {
        mf_remove_roots(copy);
        free(copy);
    }
}
