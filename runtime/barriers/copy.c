/* Bulk stores. A short copy goes word by word, as the inline barrier does. Any other is cut into
 * pieces. Each piece is shaded and then moved while the thread is busy, so no handshake comes
 * between the two, and none waits for more than a piece.
 *
 * A copy into a pointer-free object has its barrier too, since the object may be a stack. */
#include "barriers/barrier.h"

#include "fibers/fiber.h"
#include "grey/remembered.h"
#include "heap/spans.h"
#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

enum { PIECE_BYTES = 8 * 1024, SHORT_COPY = 128, SORTED_ON_STACK = 1024 };

typedef uintptr_t __attribute__((aligned(1), may_alias)) unaligned_word;

/* Whether the word points into the heap, and not to one of the `safe` colours. `known` is a copy of
 * mf_the_heap_, which a loop can keep in registers. */
ALWAYS_INLINE bool may_need_shading(const struct mf_heap_ *known, uintptr_t word, unsigned safe)
{
    size_t offset = (word & known->pointer_mask) - known->base;
    return likely(offset < known->bytes) && !(known->colours[offset / GRANULE] & (uint8_t)safe);
}

static NOINLINE void shade_word(struct mark_buffer *marks, const char *slot, uintptr_t value)
{
    size_t offset = heap_offset_of(value);
    if (offset >= heap_top())
        return;
    unsigned word = marking_word();
    unsigned colour = heap_colour_at(&offset);
    barrier_shade(marks, word, offset, colour, colour_of_slot(slot));
}

/* Shades the words that will fill whole slots of `to`. */
UNSANITIZED static void shade_piece(struct mark_buffer *marks, const char *to, const char *from,
                                    size_t bytes, unsigned slot_colour)
{
    const struct mf_heap_ known = mf_the_heap_;
    unsigned safe = mf_safe_colours_(mf_this_thread_.barrier, slot_colour);
    size_t skew = -(uintptr_t)to % WORD;
    const volatile unaligned_word *words = (const unaligned_word *)(from + skew);
    valgrind_ignore_errors(true); /* padding is read too */
#pragma GCC unroll 4
    for (size_t i = 0; i < subtract(bytes, skew) / WORD; i++) {
        uintptr_t word = words[i];
        if (unlikely(may_need_shading(&known, word, safe)))
            shade_word(marks, to, word);
    }
    valgrind_ignore_errors(false);
}

UNSANITIZED static NOINLINE void check_piece(const char *to, const char *from, size_t bytes)
{
    for (size_t at = -(uintptr_t)to % WORD; at + WORD <= bytes; at += WORD) {
        uintptr_t value = *(const volatile unaligned_word *)(from + at);
        if (heap_offset_of(value) < mf_the_heap_.bytes)
            barrier_check_store(to + at, value, MAYBE_A_POINTER);
    }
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
    unsigned colour = colour_of_slot(to);
    if (!mf_slot_is_open_(fast->barrier, colour) &&
        !(colour == FREE && mf_is_in_stack_(to) && mf_is_in_stack_(to + bytes - 1)) &&
        (bytes <= SHORT_COPY || !brings_only_black(to, from)))
        shade_piece(marks, to, from, bytes, colour);
}

static void move_piece(char *to, const char *from, size_t bytes)
{
    struct mark_buffer spare = {0};
    struct mark_buffer *marks = barrier_enter(&spare);
    barrier_for_piece(marks, to, from, bytes);
    if (unlikely(barrier_check_store))
        check_piece(to, from, bytes);
    if (to != from)
        memmove(to, from, bytes);
    barrier_leave(marks);
}

/* Whether a forward copy would overwrite the end of `from` before reading it. */
ALWAYS_INLINE bool must_go_backwards(const char *to, const char *from, size_t bytes)
{
    return (uintptr_t)to - (uintptr_t)from < bytes;
}

/* Copies all but the first `done` bytes, and returns `to`. */
static NOINLINE void *copy_in_pieces(char *to, const char *from, size_t bytes, size_t done)
{
    if (bytes < WORD || !runtime_has_started())
        return to == from || !bytes ? to : memmove(to, from, bytes);
    /* Pieces meet at whole slots. */
    char *start = to + done;
    char *end = to + bytes;
    ptrdiff_t distance = (ptrdiff_t)((uintptr_t)from - (uintptr_t)to);
    bool backwards = must_go_backwards(to, from, bytes);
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

/* Copies words for as long as they are safe in any slot, and leaves the rest to copy_in_pieces. As
 * in the inline barrier, each word is in a register before the thread's state is read. */
ALWAYS_INLINE void *copy_words(char *to, const char *from, size_t bytes, bool stores)
{
    const struct mf_heap_ known = mf_the_heap_;
#pragma GCC unroll 16
    for (size_t at = 0; at < SHORT_COPY; at += WORD) {
        if (at == bytes)
            break;
        uintptr_t word = *(const volatile unaligned_word *)(from + at);
        __asm__ volatile("" : "+r"(word));
        if (unlikely(may_need_shading(&known, word, mf_this_thread_.barrier >> MF_SAFE_VALUES_)))
            return copy_in_pieces(to, from, bytes, at);
        if (stores)
            *(volatile mf_word_ *)(to + at) = word;
    }
    return to;
}

/* A sanitizer must see the copy as a memmove, and Valgrind must not see padding being tested. */
ALWAYS_INLINE bool can_go_by_words(const void *to, size_t bytes)
{
    return likely(bytes <= SHORT_COPY && ((uintptr_t)to | bytes) % WORD == 0 &&
                  runtime_has_started() && !runtime.is_watched);
}

void *mf_copy(void *to, const void *from, size_t bytes)
{
    return can_go_by_words(to, bytes) && !must_go_backwards(to, from, bytes)
               ? copy_words(to, from, bytes, true)
               : copy_in_pieces(to, from, bytes, 0);
}

/* Whether any word that would fill a whole slot of `to` looks like an address in the heap. */
UNSANITIZED static bool brings_address(const char *to, const char *from, size_t bytes)
{
    for (size_t at = -(uintptr_t)to % WORD; at + WORD <= bytes; at += WORD)
        if (heap_offset_of(*(const volatile unaligned_word *)(from + at)) < heap_top())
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
    if (can_go_by_words(start, bytes))
        copy_words((char *)start, start, bytes, false);
    else
        copy_in_pieces((char *)start, start, bytes, 0);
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
    /* A copy on the stack leaves the elements white, and MAYFLY_WATCH would report their moves. */
    bool fits = bytes <= SORTED_ON_STACK && !barrier_check_store;
    char *copy = fits ? (char *)on_stack : malloc(skew + bytes);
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
