/* The conservative scan of roots. */
#include "grey/shade.h"

#include "grey/view.h"
#include "heap/bitmap.h"
#include "os/memory.h"

/* Large roots are seldom in the cache, and the processor does not prefetch across pages. */
enum { WORDS_AHEAD = 256 };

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
        for (size_t line = 0; line < 64 * WORD && stop - words > WORDS_AHEAD; line += CACHE_LINE)
            __builtin_prefetch((const char *)(words + WORDS_AHEAD) + line);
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
