/* An object that found no room in the grey set is black, so scanning all black ones finds it. */
#include "collector/overflow.h"

#include "grey/grey_set.h"
#include "grey/marker.h"
#include "grey/shade.h"
#include "heap/spans.h"

static size_t next_block; /* 0 unless recovering */
static bool mending;

/* A thread that a fork left behind may have been in the midst of shading. */
static void mend_paint(const struct block *span)
{
    unsigned black = black_in(marking_word());
    size_t granules = painted_granules(span);
    for (size_t cell = 0; granules > 1 && cell < span->class->span_cells; cell++) {
        size_t object = span_offset(span) + cell * span->class->bytes;
        unsigned colours = 0;
        for (size_t i = 0; i < granules; i++)
            colours |= heap_paint_at(object + i * GRANULE);
        if (colours & black && colours != black)
            paint(heap.colours + object / GRANULE, granules, black);
    }
}

void overflow_after_fork(unsigned parity)
{
    next_block = 0;
    mending = true;
    grey_overflow(parity);
}

bool overflow_recover_some(unsigned parity)
{
    if (!next_block && !grey_take_overflow(parity))
        return false;
    const struct block *span = spans_next(next_block, ANY_BLACK);
    next_block = span ? span->first + 1 : 0;
    mending &= span != NULL;
    if (mending)
        mend_paint(span);
    if (span)
        marker_rescan(span);
    return true;
}

bool overflow_is_pending(void)
{
    return next_block || grey_has_overflowed(0) || grey_has_overflowed(1);
}
