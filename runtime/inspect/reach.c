/* The search keeps its own stack, which has room for every object. */
#include "inspect/reach.h"

#include "os/memory.h"

static void count_object(size_t object, void *count)
{
    (void)object;
    ++*(size_t *)count;
}

static void meet(struct reach *reach, size_t object)
{
    if (reach_has(reach, object))
        return;
    bitmap_put(reach->seen, object / GRANULE, true);
    reach->stack[reach->depth++] = object;
    reach->reached++;
}

static void meet_root(const struct root *root, void *reach)
{
    meet(reach, root->object);
}

static void meet_target(size_t word, size_t target, void *reach)
{
    (void)word;
    meet(reach, target);
}

static size_t stack_bytes(const struct reach *reach)
{
    return (reach->objects + 1) * sizeof *reach->stack;
}

bool reach_search(struct reach *reach, void (*visit_roots)(root_fn *, void *))
{
    *reach =
        (struct reach){.seen_bytes = bitmap_words(heap_top() / GRANULE + 1) * sizeof(uint64_t)};
    world_visit_objects(count_object, &reach->objects);
    reach->seen = os_map(reach->seen_bytes);
    reach->stack = os_map(stack_bytes(reach));
    if (!reach->seen || !reach->stack)
        return false;
    visit_roots(meet_root, reach);
    while (reach->depth)
        world_visit_edges(reach->stack[--reach->depth], meet_target, reach);
    return true;
}

void reach_free(struct reach *reach)
{
    os_unmap(reach->seen, reach->seen_bytes);
    os_unmap(reach->stack, stack_bytes(reach));
}
