/* Bitmaps over the first blocks of spans: one for each young colour, and one for settled spans. */
#include "heap/span_map.h"

#include "heap/bitmap.h"
#include "os/memory.h"

/* A huge page's word of each young colour's bitmap. Neighbours often belong to different cores. */
struct young_page {
    _Alignas(CACHE_LINE) _Atomic uint64_t spans[2];
};

static struct young_page *young_spans;

/* By parity: a bit for each huge page that may have a span of that young colour. */
static _Atomic uint64_t *young_pages[2];

/* A word is written only by whoever sweeps its huge page. */
static _Atomic uint64_t *settled;

bool span_map_start(size_t reserved_blocks)
{
    size_t pages = bitmap_words(reserved_blocks);
    young_spans = os_map(pages * sizeof *young_spans);
    settled = os_map((pages + 2 * bitmap_words(pages)) * sizeof *settled);
    if (!young_spans || !settled)
        return false;
    young_pages[0] = settled + pages;
    young_pages[1] = young_pages[0] + bitmap_words(pages);
    return true;
}

static size_t top_page(void)
{
    return heap_top() / HUGE_PAGE;
}

static uint64_t bit_of(size_t index)
{
    return UINT64_C(1) << index % 64;
}

/* Pairs with the releases in span_note_young and span_set_settled, so that a span is whole when its
 * bit is seen. */
static uint64_t get_word(_Atomic uint64_t *map, size_t word)
{
    return atomic_load_explicit(&map[word], memory_order_acquire);
}

static uint64_t young_in(size_t page, unsigned parity)
{
    return get_word(young_spans[page].spans, parity);
}

void span_set_settled(const struct block *span, bool value)
{
    uint64_t bits = get_word(settled, span->first / 64);
    if (!(bits & bit_of(span->first)) == value)
        atomic_store_explicit(&settled[span->first / 64], bits ^ bit_of(span->first),
                              memory_order_release);
}

void span_note_young(struct block *span, unsigned young)
{
    size_t page = span->first / HUGE_BLOCKS;
    _Atomic uint64_t *pages = young_pages[parity_of(young)];
    atomic_fetch_or_explicit(&young_spans[page].spans[parity_of(young)], bit_of(span->first),
                             memory_order_release);
    if (!(get_word(pages, page / 64) & bit_of(page)))
        atomic_fetch_or_explicit(&pages[page / 64], bit_of(page), memory_order_release);
}

bool span_has_young(const struct block *span, unsigned young)
{
    return young_in(span->first / HUGE_BLOCKS, parity_of(young)) & bit_of(span->first);
}

bool span_is_settled(const struct block *span)
{
    return get_word(settled, span->first / 64) & bit_of(span->first);
}

void span_forget_young(const struct block *span)
{
    for (unsigned parity = 0; parity < 2; parity++)
        atomic_fetch_and_explicit(&young_spans[span->first / HUGE_BLOCKS].spans[parity],
                                  ~bit_of(span->first), memory_order_relaxed);
}

/* A bit for each of the 64 huge pages from `word * 64` on that is below the top, and may hold one
 * of the colours. */
static uint64_t pages_with(unsigned colours, size_t word)
{
    uint64_t pages = (colours & ANY_BLACK ? UINT64_MAX : 0) |
                     (colours & YOUNG_0 ? get_word(young_pages[0], word) : 0) |
                     (colours & YOUNG_1 ? get_word(young_pages[1], word) : 0);
    return pages & bitmap_bits_from(word * 64, top_page());
}

/* No thread takes spans with a condemned colour, so its bitmaps can be cleared by plain
 * stores. */
void span_map_take(unsigned condemned, void (*visit)(size_t page, uint64_t spans))
{
    unsigned parity = parity_of(condemned);
    for (size_t word = 0; word < bitmap_words(top_page()); word++) {
        uint64_t pages = pages_with(condemned, word);
        if (pages)
            atomic_store_explicit(&young_pages[parity][word], 0, memory_order_relaxed);
        while (pages) {
            size_t page = word * 64 + bitmap_pop(&pages);
            uint64_t spans = young_in(page, parity);
            if (spans)
                atomic_store_explicit(&young_spans[page].spans[parity], 0, memory_order_relaxed);
            spans |= condemned & ANY_BLACK ? get_word(settled, page) : 0;
            if (spans)
                visit(page, spans);
        }
    }
}

struct extent spans_gap_around(size_t block)
{
    /* Far enough for any nursery that stays in cache. */
    enum { WORDS = 16 };
    size_t word = block / 64;
    if (get_word(settled, word) >> block % 64 & 1)
        return (struct extent){0, 0};
    size_t last_word = MIN(word + WORDS, bitmap_words(heap_top_block()) - 1);
    uint64_t above = get_word(settled, word) & UINT64_MAX << block % 64 << 1;
    while (!above && word < last_word)
        above = get_word(settled, ++word);
    size_t end = word * 64 + (above ? bitmap_pop(&above) : 64);

    word = block / 64;
    uint64_t below = get_word(settled, word) & UINT64_MAX >> (63 - block % 64);
    while (!below && word && word + WORDS > block / 64)
        below = get_word(settled, --word);
    /* With nothing found, a large object may still reach in from further down. */
    size_t first = word ? block : 1;
    if (below) {
        first = word * 64 + bitmap_pop_highest(&below);
        /* An object that grows in place would bring old slots into the free blocks after it. */
        first = heap.blocks[first].growable ? block : first + heap.blocks[first].blocks;
    }
    return (struct extent){(uint32_t)first, (uint32_t)(end - first)};
}

static uint64_t spans_with(unsigned colours, size_t page)
{
    return (colours & (YOUNG_0 | ANY_BLACK) ? young_in(page, 0) : 0) |
           (colours & (YOUNG_1 | ANY_BLACK) ? young_in(page, 1) : 0) |
           (colours & ANY_BLACK ? get_word(settled, page) : 0);
}

struct block *spans_next(size_t block, unsigned colours)
{
    size_t from = block / HUGE_BLOCKS;
    for (size_t word = from / 64; word < bitmap_words(top_page()); word++) {
        uint64_t pages = pages_with(colours, word) & UINT64_MAX
                                                         << (word == from / 64 ? from % 64 : 0);
        while (pages) {
            size_t page = word * 64 + bitmap_pop(&pages);
            uint64_t spans = spans_with(colours, page) & UINT64_MAX
                                                             << (page == from ? block % 64 : 0);
            if (spans)
                return &heap.blocks[page * HUGE_BLOCKS + bitmap_pop(&spans)];
        }
    }
    return NULL;
}
