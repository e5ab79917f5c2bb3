/* Keeps a record for each block, and chooses what to protect. A fault costs as much as rescanning a
 * page several times, so a block is protected again ever more seldom while it keeps being
 * written. */
#include "heap/written.h"

#include "heap/layout.h"
#include "heap/span_map.h"
#include "os/assert.h"
#include "os/memory.h"
#include "os/tracking.h"

enum {
    ALL_PAGES = 0xff,
    /* Fewer old blocks than this are cheaper to rescan than to track. */
    BLOCKS_WORTH_TRACKING = 32,
    CALLS_IN_A_STOP = 32,
    WORDS_PER_PIECE = 4, /* of the bitmaps: 8 MiB, which take a few tenths of a millisecond */
    SHORT_GAP = 4,       /* of free blocks */
    /* The values of a streak at which a block is protected, and from which it counts as hot. */
    FIRST_TRY = 2,
    HOT = 8,
    TRY_EVERY = 32,
};

/* Guarded by the cycle lock. */
struct record {
    uint8_t pages;  /* found written by search number `search`, a bit for each */
    uint8_t streak; /* the searches in a row that have found some */
    uint8_t search;
    uint8_t faulted; /* those of `pages` whose fault has been counted */
};

/* Set where some page may be protected. Any thread may clear a bit; a wrong one only costs time. */
_Atomic uint64_t *written_protected_blocks;

static struct {
    enum { UNTRIED, TRACKING, REFUSED } state;
    bool eager;
    uint8_t search;
    size_t faults;
    /* Of the search that is under way. */
    size_t words_left, old_blocks;
    bool young_too;
    enum protection protection;
    struct record *records;
    /* Bitmaps over all blocks. The first changes under the heap lock, and during marking only
     * gains the blocks that an object grows into. */
    _Atomic uint64_t *old; /* in an old span with pointers */
    uint64_t *young;       /* in a span that is being allocated from */
    uint64_t *traced;      /* those of both that the last search was about */
    uint64_t *wanted;      /* those of them in which it found written pages */
    uint64_t *reported;    /* by the kernel, in this search */
} written;

/* During a pause, the huge pages from this one on may still be protected; otherwise SIZE_MAX. */
static _Atomic size_t next_to_lift = SIZE_MAX;

bool written_start(bool may_track, bool eager)
{
    size_t blocks = mf_the_heap_.bytes / BLOCK_BYTES, words = bitmap_words(blocks);
    uint64_t *maps = os_map(6 * words * sizeof *maps + blocks * sizeof(struct record));
    if (!maps)
        return false;
    written.state = may_track ? UNTRIED : REFUSED;
    if (may_track)
        os_tracking_prepare();
    written.eager = eager;
    written.old = (_Atomic uint64_t *)maps;
    written.young = maps + words;
    written.wanted = maps + 2 * words;
    written.reported = maps + 3 * words;
    written_protected_blocks = (_Atomic uint64_t *)maps + 4 * words;
    written.traced = maps + 5 * words;
    written.records = (struct record *)(maps + 6 * words);
    return true;
}

static size_t words_in_use(void)
{
    return bitmap_words(heap_top_block());
}

static const char *address_of(size_t block)
{
    return heap.base + block * BLOCK_BYTES;
}

static void put_span(uint64_t *map, const struct block *span)
{
    for (size_t block = span->first; block < (size_t)span->first + span->blocks; block++)
        bitmap_put(map, block, true);
}

/* Pairs with the release in put_old, and shows markers the blocks that an object has grown into. */
static uint64_t old_word(size_t word)
{
    return atomic_load_explicit(&written.old[word], memory_order_acquire);
}

static bool is_old(const struct block *span)
{
    return old_word(span->first / 64) >> span->first % 64 & 1;
}

/* A span may reach into a huge page that another thread is sweeping. */
static void put_old(struct extent extent, bool old)
{
    size_t end = extent_end(extent);
    for (size_t block = extent.first; block < end; block = bitmap_next_word(block)) {
        uint64_t bits = bitmap_bits_from(block, end);
        if (old)
            atomic_fetch_or_explicit(&written.old[block / 64], bits, memory_order_release);
        else
            atomic_fetch_and_explicit(&written.old[block / 64], ~bits, memory_order_relaxed);
    }
}

void written_note_old(const struct block *span, bool old)
{
    if (written.old && span->pointers && (span->large || is_old(span) != old))
        put_old((struct extent){span->first, span->blocks}, old);
}

/* The object may be black already, so its new blocks count as old even if it is young. */
void written_note_growth(const struct block *span, struct extent more)
{
    if (written.old && span->pointers)
        put_old(more, true);
}

static uint64_t protected_word(size_t word)
{
    return atomic_load_explicit(&written_protected_blocks[word], memory_order_relaxed);
}

static bool is_protected(size_t block)
{
    return protected_word(block / 64) >> block % 64 & 1;
}

/* Returns whether any of the blocks was protected before. */
static bool set_protected(size_t block, size_t end, bool value)
{
    uint64_t before = 0;
    for (; block < end; block = bitmap_next_word(block)) {
        _Atomic uint64_t *word = &written_protected_blocks[block / 64];
        uint64_t bits = bitmap_bits_from(block, end);
        before |= protected_word(block / 64) & bits;
        if (value)
            atomic_fetch_or_explicit(word, bits, memory_order_relaxed);
        else if (before)
            atomic_fetch_and_explicit(word, ~bits, memory_order_relaxed);
    }
    return before;
}

static bool unprotect(size_t first, size_t end)
{
    bool any = set_protected(first, end, false);
    if (any)
        os_unprotect(address_of(first), address_of(end));
    return any;
}

static bool has_needless_protection(size_t block)
{
    return is_protected(block) && !(old_word(block / 64) >> block % 64 & 1);
}

/* Each call interrupts the other cores, so it serves the neighbours that will be wanted next. */
void written_unprotect(struct extent extent)
{
    size_t first = extent.first, end = extent_end(extent);
    if (is_protected(first)) {
        while (first % HUGE_BLOCKS && has_needless_protection(first - 1))
            first--;
        while (end % HUGE_BLOCKS && has_needless_protection(end))
            end++;
    }
    unprotect(first, end);
}

void written_pause(void)
{
    written.search += 2; /* which ends every streak */
    atomic_store_explicit(&next_to_lift, written.state == TRACKING ? 0 : SIZE_MAX,
                          memory_order_relaxed);
}

/* Whatever a search protects meanwhile is at worst unprotected again, and counts as written. */
bool written_lift_some_protection(void)
{
    size_t page = atomic_load_explicit(&next_to_lift, memory_order_relaxed);
    while (page < heap_top() / HUGE_PAGE)
        if (atomic_compare_exchange_weak(&next_to_lift, &page, page + 1) &&
            unprotect(page * HUGE_BLOCKS, (page + 1) * HUGE_BLOCKS))
            return true;
    return false;
}

void written_forget_after_fork(void)
{
    if (written.state != TRACKING)
        return;
    os_tracking_stop();
    set_protected(0, heap_top_block(), false);
    written.state = UNTRIED;
}

bool written_can_track(void)
{
    /* Blocks that share a page could not be protected apart. */
    if (written.state == UNTRIED)
        written.state =
            os_page_bytes() <= BLOCK_BYTES && os_tracking_start(heap.base, mf_the_heap_.bytes)
                ? TRACKING
                : REFUSED;
    return written.state == TRACKING;
}

static void note_pages(size_t block, unsigned pages)
{
    struct record *record = &written.records[block];
    record->pages = (uint8_t)(pages | (bitmap_get(written.reported, block) ? record->pages : 0));
    bitmap_put(written.reported, block, true);
}

static void note_stretch(const char *start, const char *end, void *unused)
{
    (void)unused;
    size_t last = (size_t)(end - heap.base) / WRITTEN_PAGE;
    for (size_t page = (size_t)(start - heap.base) / WRITTEN_PAGE; page < last;
         page = (page | 7) + 1)
        note_pages(page / 8, ALL_PAGES >> (8 - MIN(last - page, 8)) << page % 8);
}

/* If tracking has ended, the blocks count as written, and the next search starts it afresh. */
static void ask_kernel(size_t block, size_t end, bool protect)
{
    if (written.state == TRACKING &&
        os_visit_written(address_of(block), address_of(end), protect, note_stretch, NULL)) {
        if (protect)
            set_protected(block, end, true);
        return;
    }
    note_stretch(address_of(block), address_of(end), NULL);
    written_forget_after_fork();
}

/* Fills `traced` and `young`, and returns the number of old blocks. */
static size_t choose_blocks(size_t words, bool young_too)
{
    size_t old = 0;
    for (size_t word = 0; word < words; word++) {
        written.traced[word] = old_word(word);
        written.young[word] = written.reported[word] = 0;
        old += (size_t)__builtin_popcountll(written.traced[word]);
    }
    for (const struct block *span = spans_next(0, ANY_YOUNG); span && span->first < words * 64;
         span = spans_next(span->first + 1, ANY_YOUNG)) {
        put_span(written.young, span);
        /* The last search may have protected it as a free block, just as a thread took it. */
        if (span->class->layout->procedure)
            set_protected(span->first, span->first + span->blocks, false);
        if (young_too && span->pointers)
            put_span(written.traced, span);
    }
    return old;
}

/* Notes the written pages of the traced blocks. One call covers all that may be protected. */
static void search(size_t from, size_t to)
{
    size_t first = to, end = 0;
    for (size_t word = from; word < to; word++) {
        uint64_t tracked = protected_word(word) & written.traced[word];
        first = tracked ? MIN(first, word) : first;
        end = tracked ? word + 1 : end;
        for (uint64_t left = written.traced[word] & ~tracked; left;)
            note_pages(word * 64 + bitmap_pop(&left), ALL_PAGES);
    }
    if (end)
        ask_kernel(first * 64, end * 64, false);
}

static void update_streak(size_t block, enum protection protection)
{
    struct record *record = &written.records[block];
    bool goes_on = record->search == (uint8_t)(written.search - 1);
    record->faulted = goes_on ? record->faulted : 0;
    if (is_protected(block))
        written.faults += (size_t)__builtin_popcount(record->pages & ~record->faulted);
    record->faulted = record->pages;
    record->search = written.search;
    if (!goes_on || (protection == PROTECT_QUIET && bitmap_get(written.young, block)))
        record->streak = 0;
    record->streak += record->streak == UINT8_MAX ? 1 - TRY_EVERY : 1;
}

static bool is_worth_protecting(size_t block, enum protection protection)
{
    const struct block *span = &heap.blocks[heap.blocks[block].first];
    unsigned streak = written.records[block].streak;
    bool now = streak == FIRST_TRY || streak == HOT || streak % TRY_EVERY == 0;
    /* A mark procedure may read any memory, so its objects always count as written. */
    return (now || (protection == PROTECT_MOST && streak < HOT)) && !span->class->layout->procedure;
}

/* Whether one call may protect the block along with its neighbours. That keeps huge pages whole,
 * and spares calls, each of which interrupts the cores that the program runs on. A thread may be
 * formatting the block meanwhile, but either answer is safe. */
UNSANITIZED static bool can_be_passed(size_t block, size_t gap, enum protection protection)
{
    if (bitmap_get(written.wanted, block))
        return false;
    if (bitmap_get(written.young, block))
        return protection == PROTECT_MOST;
    if (is_protected(block))
        return !bitmap_get(written.reported, block);
    const struct block *span = &heap.blocks[heap.blocks[block].first];
    bool is_free = !span->class || block - span->first >= span->blocks;
    return is_free ? protection == PROTECT_MOST && gap < SHORT_GAP : !span->pointers;
}

static void protect_some(size_t block, size_t blocks, enum protection protection)
{
    for (size_t calls = 0; (block = bitmap_find(written.wanted, block, blocks, true)) < blocks;) {
        size_t first = block++, end = block;
        if (!is_worth_protecting(first, protection))
            continue;
        if (protection == PROTECT_QUIET && ++calls > CALLS_IN_A_STOP) {
            written.records[first].streak--;
            continue;
        }
        for (; block < blocks && block < end + 64; block++) {
            if (bitmap_get(written.wanted, block) && is_worth_protecting(block, protection))
                end = block + 1;
            else if (!can_be_passed(block, block - end, protection))
                break;
        }
        ask_kernel(first, end, true);
        for (block = first; block < end; block++)
            written.records[block].faulted = 0;
    }
}

/* In a stop: whether the last search covered each span that may hold a black object, and found all
 * the pages in which an object with a mark procedure may begin. */
static bool has_missed_no_span(bool young_too)
{
    for (const struct block *span = spans_next(0, ANY_BLACK); span;
         span = spans_next(span->first + 1, ANY_BLACK)) {
        if (!span->pointers || !(young_too || span_is_settled(span)))
            continue;
        for (size_t block = span->first; block < (size_t)span->first + span->blocks; block++) {
            bool whole =
                bitmap_get(written.wanted, block) && written.records[block].pages == ALL_PAGES;
            bool calls = span->class->layout->procedure && (!span->large || block == span->first);
            if (!bitmap_get(written.traced, block) || (calls && !whole))
                return false;
        }
    }
    return true;
}

void written_begin_search(bool young_too, enum protection protection)
{
    written.words_left = words_in_use();
    written.young_too = young_too;
    written.protection = protection;
    written.old_blocks = choose_blocks(written.words_left, young_too);
    written.search++;
    atomic_store_explicit(&next_to_lift, SIZE_MAX, memory_order_relaxed);
}

static void find_and_protect(size_t from, size_t to)
{
    search(from, to);
    for (size_t word = from; word < to; word++)
        for (uint64_t left = written.wanted[word] = written.traced[word] & written.reported[word];
             left;)
            update_streak(word * 64 + bitmap_pop(&left), written.protection);
    bool worth_it = written.protection == PROTECT_MOST || written.eager ||
                    written.old_blocks >= BLOCKS_WORTH_TRACKING;
    if (worth_it && written_can_track())
        protect_some(from * 64, to * 64, written.protection);
    /* A block that was passed may have been written between the two calls, also one that an
     * object has grown into meanwhile. */
    for (size_t word = from; word < to; word++)
        written.wanted[word] = (written.traced[word] | old_word(word)) & written.reported[word];
}

bool written_search_some(void (*visit)(size_t page, void *context), void *context)
{
    bool in_stop = written.protection == PROTECT_QUIET;
    size_t to = written.words_left, piece = written.eager ? 1 : WORDS_PER_PIECE;
    size_t from = written.words_left = in_stop ? 0 : subtract(to, piece);
    find_and_protect(from, to);
    ASSERT_RULE(15, !in_stop || has_missed_no_span(written.young_too));
    for (size_t word = to; word-- > from;) {
        for (uint64_t left = written.wanted[word]; left;) {
            size_t block = word * 64 + bitmap_pop_highest(&left);
            for (uint64_t pages = written.records[block].pages; pages;)
                visit(block * BLOCK_BYTES + bitmap_pop_highest(&pages) * WRITTEN_PAGE, context);
        }
    }
    return !from;
}

static void note_found(const char *start, const char *end, void *found)
{
    *(bool *)found |= start < end;
}

bool written_counts(size_t offset)
{
    const char *page = heap.base + round_down(offset, os_page_bytes());
    bool found = !is_protected(offset / BLOCK_BYTES);
    return found || !os_visit_written(page, page + os_page_bytes(), false, note_found, &found) ||
           found;
}

size_t written_take_faults(void)
{
    size_t faults = written.faults;
    written.faults = 0;
    return faults;
}
