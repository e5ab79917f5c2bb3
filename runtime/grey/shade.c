/* The out-of-line parts of shading, and the conservative scan of roots. */
#include "grey/shade.h"

#include "grey/view.h"
#include "heap/bitmap.h"
#include "os/memory.h"

struct marking marking = {MARKING_DONE | BLACK_0 << 8};

bool marking_make_dirty(unsigned word)
{
    unsigned condemned = condemned_in(word);
    while (word & MARKING_CLEAN &&
           !atomic_compare_exchange_weak(&marking.word, &word, word & ~(unsigned)MARKING_CLEAN))
        continue;
    /* A caller that was held up through the sweep finds the next cycle's word. */
    return !(word & MARKING_DONE) && condemned_in(word) == condemned;
}

static void flush_chunk(struct mark_buffer *marks, unsigned parity)
{
    if (marks->chunks[parity])
        grey_push(parity, marks->chunks[parity]);
    marks->chunks[parity] = NULL;
}

void mark_buffer_push_slow(struct mark_buffer *marks, unsigned parity, size_t object)
{
    flush_chunk(marks, parity);
    struct chunk *chunk = marks->chunks[parity] = chunk_new();
    if (chunk)
        chunk->entries[chunk->count++] = object;
    else
        grey_overflow(parity);
}

void mark_buffer_flush(struct mark_buffer *marks)
{
    flush_chunk(marks, 0);
    flush_chunk(marks, 1);
}

void mark_buffer_report(struct mark_buffer *marks)
{
    mark_buffer_flush(marks);
    if (marks->shaded_condemned) {
        /* Either the cycle sees the flushed chunks after setting CLEAN, or this sees CLEAN. */
        marking_make_dirty(marking_word());
        marks->shaded_condemned = false;
    }
}

static NOINLINE void shade_root(struct mark_buffer *marks, size_t offset, unsigned ignored)
{
    unsigned word = marking_word() & ~ignored;
    unsigned colour = heap_colour_at(&offset);
    if (colour & condemned_in(word))
        shade(marks, word, offset, colour);
}

/* Most roots that point into the heap point to black objects. */
ALWAYS_INLINE void shade_unless_black(const struct view *view, struct mark_buffer *marks,
                                      size_t offset, unsigned ignored)
{
    if (offset < view->top && !(view->colours[offset / GRANULE] & view->black))
        shade_root(marks, offset, ignored);
}

/* The marking word is read without its `ignored` flags. */
UNSANITIZED static void scan(const char *start, const char *end, struct mark_buffer *marks,
                             bool one_past_counts, unsigned ignored)
{
    const volatile mf_word_ *words = (const mf_word_ *)round_up((uintptr_t)start, WORD);
    const volatile mf_word_ *stop = (const mf_word_ *)round_down((uintptr_t)end, WORD);
    struct view view = view_under(marking_word());
    for (; words < stop; words += 64) {
        uint64_t left = stop - words >= 64 ? candidates_among(&view, words, 64)
                                           : UINT64_MAX >> (64 - (stop - words));
        while (left) {
            size_t offset = (words[bitmap_pop(&left)] & view.mask) - view.base;
            shade_unless_black(&view, marks, offset, ignored);
            if (one_past_counts)
                shade_unless_black(&view, marks, offset - 1, ignored);
        }
    }
}

void shade_roots(const char *start, const char *end, void *marks)
{
    scan(start, end, marks, false, 0);
}

void shade_stack(const char *start, const char *end, void *marks)
{
    scan(start, end, marks, true, 0);
}

void shade_roots_even_if_dead(const char *start, const char *end, void *marks)
{
    scan(start, end, marks, false, MARKING_DONE);
}
