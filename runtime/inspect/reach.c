/* The search keeps its own stack, which has room for every object. */
#include "inspect/reach.h"

#include "os/memory.h"

/* Element i is the head of bucket i, and also the i-th entry to wait, counted from 1. */
struct waiting {
    size_t first, next;
    struct ephemeron entry;
};

static void count_object(size_t object, void *context)
{
    struct reach *reach = context;
    reach->objects++;
    reach->entries += world_ephemeron_of(object).value != 0;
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

static size_t *bucket_of(const struct reach *reach, size_t key)
{
    return &reach->waiting[(key * UINT64_C(0x9e3779b97f4a7c15) >> 20) % reach->entries].first;
}

static void meet_values(struct reach *reach, size_t object)
{
    for (size_t at = *bucket_of(reach, object); at; at = reach->waiting[at].next)
        if (reach->waiting[at].entry.key == object)
            meet(reach, reach->waiting[at].entry.value);
    struct ephemeron entry = world_ephemeron_of(object);
    if (!entry.value)
        return;
    if (!entry.key || reach_has(reach, entry.key)) {
        meet(reach, entry.value);
        return;
    }
    struct waiting *waiting = &reach->waiting[++reach->waited];
    waiting->entry = entry;
    waiting->next = *bucket_of(reach, entry.key);
    *bucket_of(reach, entry.key) = reach->waited;
}

static size_t waiting_bytes(const struct reach *reach)
{
    return (reach->entries + 1) * sizeof *reach->waiting;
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
        if (reach->entries)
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
    reach->waiting = os_map(waiting_bytes(reach));
    if (!reach->seen || !reach->stack || !reach->waiting)
        return false;
    visit_roots(meet_root, reach);
    follow(reach);
    return true;
}

void reach_free(struct reach *reach)
{
    os_unmap(reach->seen, reach->seen_bytes);
    os_unmap(reach->stack, stack_bytes(reach));
    os_unmap(reach->waiting, waiting_bytes(reach));
}
