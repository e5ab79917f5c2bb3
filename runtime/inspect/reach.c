/* The search keeps its own stack, which has room for every object. */
#include "inspect/reach.h"

#include "os/memory.h"

static void count_object(size_t object, void *reach)
{
    (void)object;
    ((struct reach *)reach)->objects++;
}

static void meet(struct reach *reach, size_t object)
{
    if (reach_has(reach, object))
        return;
    bitmap_put(reach->seen, object / GRANULE, true);
    reach->stack[reach->depth++] = object;
    reach->reached++;
    reach->bytes += world_bytes_of(object);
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

/* Meets the values that have waited for the object, and its own if it is an entry. */
static void meet_values(struct reach *reach, size_t object)
{
    for (const struct table_entry *at = table_find(&reach->waiting, object); at;
         at = table_find_next(&reach->waiting, at))
        meet(reach, at->value);
    struct ephemeron entry = world_ephemeron_of(object);
    if (!entry.value)
        return;
    if (!entry.key || reach_has(reach, entry.key))
        meet(reach, entry.value);
    else if (!table_add(&reach->waiting, entry.key, entry.value))
        reach->out_of_memory = true;
}

static size_t stack_bytes(const struct reach *reach)
{
    return (reach->objects + 1) * sizeof *reach->stack;
}

static void follow(struct reach *reach)
{
    while (reach->depth) {
        size_t object = reach->stack[--reach->depth];
        world_visit_edges(object, meet_target, reach);
        meet_values(reach, object);
    }
}

size_t reach_extend(struct reach *reach, size_t object)
{
    size_t before = reach->bytes;
    meet(reach, object);
    follow(reach);
    return reach->bytes - before;
}

bool reach_search(struct reach *reach, void (*visit_roots)(root_fn *, void *))
{
    *reach =
        (struct reach){.seen_bytes = bitmap_words(heap_top() / GRANULE + 1) * sizeof(uint64_t)};
    world_visit_objects(count_object, reach);
    reach->seen = os_map(reach->seen_bytes);
    reach->stack = os_map(stack_bytes(reach));
    if (!reach->seen || !reach->stack)
        return false;
    visit_roots(meet_root, reach);
    follow(reach);
    return !reach->out_of_memory;
}

void reach_free(struct reach *reach)
{
    os_unmap(reach->seen, reach->seen_bytes);
    os_unmap(reach->stack, stack_bytes(reach));
    table_free(&reach->waiting);
}
