/* Clears weak references. */
#include "weak/references.h"

#include "os/memory.h"

enum { PIECE_BYTES = 8 * 1024 };

static const uint64_t no_bits = 0;
struct layout layout_weak = {.name = "struct mf_weak", .period_words = 1, .bits = &no_bits};

_Atomic unsigned weak_rounds;

/* Guarded by the cycle lock. */
static struct walk walk;
static unsigned wanted_colours;

/* A thread may be setting the reference to something alive. */
static void clear_granule(size_t offset, unsigned condemned)
{
    uintptr_t *slot = (uintptr_t *)(heap.base + offset);
    for (uintptr_t *end = slot + GRANULE / WORD; slot < end; slot++) {
        uintptr_t target = peek(slot);
        if (points_to_colour(target, condemned))
            __atomic_compare_exchange_n(slot, &target, weak_tombstone(), false, __ATOMIC_RELEASE,
                                        __ATOMIC_RELAXED);
    }
}

static size_t clear_piece(const struct block *span, size_t done)
{
    unsigned condemned = condemned_in(marking_word());
    size_t start = span_offset(span);
    size_t bytes = round_up(span_object_bytes(span), GRANULE) * span->class->span_cells;
    size_t end = MIN(done + PIECE_BYTES, bytes);
    for (; done < end; done += GRANULE)
        if (heap_colour_at(&(size_t){start + done}) & wanted_colours)
            clear_granule(start + done, condemned);
    return end < bytes ? end : 0;
}

bool weak_clear_some(bool may_be_resurrected, uint64_t deadline)
{
    unsigned word = marking_word();
    wanted_colours = black_in(word) | (may_be_resurrected ? condemned_in(word) : 0);
    return walk_condemned(&walk, &layout_weak, clear_piece, deadline);
}
