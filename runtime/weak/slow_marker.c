/* The slow marker keeps its grey objects to itself, outside the grey set. What other markers reach
 * first is left to the next pass. */
#include "weak/slow_marker.h"

#include "grey/walk.h"
#include "os/array.h"
#include "weak/edges.h"

enum { STEPS_PER_CLOCK = 512 };

static struct os_array greys;
static struct edges scanned; /* its `object` is 0 if none is being scanned */
static struct mark_buffer marks;

void slow_marker_shade(size_t object)
{
    if (!object)
        return;
    /* Only the markers call mark procedures. */
    if (heap_span_at(object)->class->layout->procedure) {
        shade_condemned(&marks, (uintptr_t)heap.base + object);
        return;
    }
    unsigned state = marking_word();
    marking_make_dirty(state);
    paint(heap.colours + object / GRANULE, painted_granules(heap_block_at(object)),
          black_in(state));
    size_t *grey = os_array_push(&greys, sizeof *grey);
    if (grey)
        *grey = object;
    else
        grey_overflow(parity_of(state));
}

static bool is_marked(uintptr_t word)
{
    return !points_to_colour(word, condemned_in(marking_word()));
}

bool slow_marker_run(uint64_t deadline)
{
    for (size_t steps = 1, target; steps % STEPS_PER_CLOCK || os_now() < deadline; steps++) {
        if (scanned.object && edges_next(&scanned, is_marked, &target)) {
            slow_marker_shade(target);
        } else if (greys.count) {
            scanned = edges_of(((size_t *)greys.items)[--greys.count]);
        } else {
            scanned.object = 0;
            os_array_free(&greys);
            mark_buffer_report(&marks);
            return true;
        }
    }
    return false;
}

bool slow_marker_has_work(void)
{
    return greys.items;
}
