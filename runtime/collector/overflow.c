/* An object that found no room in the grey set is black, so scanning all black ones finds it. */
#include "collector/overflow.h"

#include "grey/grey_set.h"
#include "grey/marker.h"
#include "heap/spans.h"

static size_t next_block; /* 0 unless recovering */

bool overflow_recover_some(unsigned parity)
{
    if (!next_block && !grey_take_overflow(parity))
        return false;
    const struct block *span = spans_next(next_block, ANY_BLACK);
    next_block = span ? span->first + 1 : 0;
    if (span)
        marker_rescan(span);
    return true;
}

bool overflow_is_pending(void)
{
    return next_block || grey_has_overflowed(0) || grey_has_overflowed(1);
}
