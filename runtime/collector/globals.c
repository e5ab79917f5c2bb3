/* Globals are read whole in each walk, until one has found a MiB of them in large segments. From
 * then on large_roots.c reads only the written pages of those. */
#include "collector/globals.h"

#include "collector/large_roots.h"

enum { PIECE_BUDGET = 256 * 1024 };

/* Guarded by the cycle lock. */
static struct {
    size_t walked; /* in this walk, past its first piece, which has all the small segments */
    bool are_large;
} globals;

struct piece {
    struct mark_buffer *marks;
    size_t bytes;
};

static void shade_range(const char *start, const char *end, void *context)
{
    struct piece *piece = context;
    piece->bytes += (size_t)(end - start);
    shade_roots(start, end, piece->marks);
}

static const char *shade_written(const char *start, const char *end, bool anonymous, void *piece)
{
    return large_roots_scan(
        start, end, &(struct large_scan){shade_range, piece, anonymous, .budget = PIECE_BUDGET});
}

bool globals_shade_some(struct os_globals_walk *walk, struct mark_buffer *marks, size_t *bytes)
{
    struct piece piece = {marks, 0};
    bool first = !walk->small_done;
    walk->take_large = globals.are_large ? shade_written : NULL;
    bool last = os_visit_globals(walk, shade_range, &piece);
    globals.walked = first ? 0 : globals.walked + piece.bytes;
    globals.are_large |= globals.walked >= LARGE_ROOTS;
    *bytes += piece.bytes;
    return last;
}
