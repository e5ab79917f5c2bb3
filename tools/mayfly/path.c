/* A breadth-first search in which a whole run along one field is one step. A run goes on through
 * objects that are already reached, and ends at an edge that was already followed, so the search
 * takes linear time. */
#include "path.h"
#include "support.h"

#include <stdlib.h>

struct finder {
    const struct heap *heap;
    const struct search *search;
    struct step *last; /* for each node, the step that reached it; 0 times if none has */
    bool *followed;    /* for each edge */
    uint32_t *queue, scanned, count;
};

/* The edge by which a run along `edge` goes on from its target, or NONE. An object's edges ascend
 * by offset. */
static uint32_t next_in_run(const struct heap *heap, uint32_t holder, uint32_t edge)
{
    uint32_t target = heap->target[edge];
    if (is_root(heap, holder) || edge_is(heap, edge, SNAPSHOT_KEYED) ||
        type_of(heap, holder) != type_of(heap, target))
        return NONE;
    for (uint32_t low = heap->first_edge[target], high = heap->first_edge[target + 1];
         low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (heap->label[middle] == heap->label[edge])
            return middle;
        if (heap->label[middle] < heap->label[edge])
            low = middle + 1;
        else
            high = middle;
    }
    return NONE;
}

static void follow_run(struct finder *f, struct step step)
{
    for (uint32_t holder = step.holder, edge = step.edge; edge != NONE && !f->followed[edge];) {
        uint32_t target = f->heap->target[edge];
        f->followed[edge] = true;
        step.times++;
        if (!f->last[target].times) {
            f->last[target] = step;
            f->queue[f->count++] = target;
        }
        edge = next_in_run(f->heap, holder, edge);
        holder = target;
    }
}

/* An exact edge is a better reason than a conservative one beside it. */
static void scan(struct finder *f, uint32_t node)
{
    const struct heap *heap = f->heap;
    for (int conservative = 0; conservative <= 1; conservative++)
        for (uint32_t edge = heap->first_edge[node]; edge < heap->first_edge[node + 1]; edge++)
            if (edge_is(heap, edge, SNAPSHOT_CONSERVATIVE) == conservative &&
                edge_holds(heap, f->search, edge))
                follow_run(f, (struct step){node, edge, 0});
}

static void spread(struct finder *f, uint32_t object, bool stacks)
{
    for (unsigned kind = 0; kind < SNAPSHOT_ROOT_KINDS; kind++)
        for (uint32_t root = 0; root < f->heap->root_count; root++)
            if (f->heap->roots[root].kind == kind && is_on_stack(&f->heap->roots[root]) == stacks)
                f->queue[f->count++] = root;
    for (; f->scanned < f->count && !f->last[object].times; f->scanned++) {
        scan(f, f->queue[f->scanned]);
        progress_step(f->scanned);
    }
}

struct path find_path(const struct heap *heap, const struct search *search, uint32_t object)
{
    struct finder f = {heap, search, new_array(heap->node_count, sizeof *f.last),
                       new_array(heap->edge_count, sizeof *f.followed),
                       .queue = new_array(heap->node_count, sizeof *f.queue)};
    progress_stage("finding a path", heap->node_count);
    spread(&f, object, false);
    spread(&f, object, true);

    struct path path = {0};
    for (uint32_t node = object; !is_root(heap, node); node = f.last[node].holder)
        path.count++;
    path.steps = new_array(path.count, sizeof *path.steps);
    for (uint32_t node = object, at = path.count; at; node = f.last[node].holder)
        path.steps[--at] = f.last[node];
    free(f.queue);
    free(f.followed);
    free(f.last);
    return path;
}
