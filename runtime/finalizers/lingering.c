/* What was resurrected is what the sweep finds black, less what was black before. */
#include "finalizers/lingering.h"

#include "grey/walk.h"

static struct {
    struct walk walk;
    bool counted;
    size_t queued, black_before, added;
} tally;

void lingering_begin_cycle(size_t queued_bytes)
{
    tally.queued = queued_bytes;
    tally.counted = false;
    tally.black_before = tally.added = 0;
}

UNSANITIZED static size_t count_span(const struct block *span, size_t done)
{
    uint8_t black = (uint8_t)black_in(marking_word());
    if (span->large) {
        if (heap_paint_at(span_offset(span)) == black)
            tally.black_before += (size_t)span->blocks * BLOCK_BYTES;
        return 0;
    }
    const uint8_t *colours = heap.colours + span_offset(span) / GRANULE + done * BLOCK_GRANULES;
    byte_vector count = {0};
    for (size_t at = 0; at < BLOCK_GRANULES; at += VECTOR_BYTES)
        count -= (byte_vector)((*(const byte_vector *)(colours + at) & black) != 0);
    tally.black_before += vector_sum(count) * (span->sparse ? span->class->bytes : GRANULE);
    return ++done < span->blocks ? done : 0;
}

bool lingering_count_some(uint64_t deadline)
{
    return tally.counted = walk_condemned(&tally.walk, NULL, count_span, deadline);
}

void lingering_add(size_t bytes)
{
    tally.added += bytes;
}

size_t lingering_found_bytes(size_t black_bytes)
{
    size_t resurrected = tally.counted ? subtract(black_bytes, tally.black_before) : 0;
    return MIN(resurrected + tally.added, black_bytes);
}

size_t lingering_bytes(size_t black_bytes)
{
    return MIN(lingering_found_bytes(black_bytes) + tally.queued, black_bytes);
}
