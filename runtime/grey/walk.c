/* Walks the spans in pieces. No sweep runs meanwhile, so none of them goes away. */
#include "grey/walk.h"

#include "heap/spans.h"

enum { SKIPS_PER_CLOCK = 64 };

bool walk_condemned(struct walk *walk, const struct layout *layout, piece_fn *visit,
                    uint64_t deadline)
{
    unsigned condemned = condemned_in(marking_word());
    size_t skips = 0;
    for (const struct block *span; (span = spans_next(walk->block, condemned));) {
        bool wanted = layout ? span->class->layout == layout : true;
        bool began = walk->done;
        walk->done = wanted ? visit(span, walk->done) : 0;
        walk->block = span->first + !walk->done;
        bool worked = began || walk->done || (layout && wanted);
        if ((worked || ++skips % SKIPS_PER_CLOCK == 0) && os_now() >= deadline)
            return false;
    }
    *walk = (struct walk){0};
    return true;
}
