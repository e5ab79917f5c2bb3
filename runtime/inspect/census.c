/* The census: which objects exist, and which of them the roots reach. */
#include <mayfly/inspect.h>

#include "inspect/reach.h"
#include "os/memory.h"

#include <errno.h>

struct taking {
    enum mf_roots roots;
    struct reach reach;
    struct mf_census census;
};

/* One mapping holds the three lists; each live object is in two of them. */
static size_t lists_bytes(size_t live)
{
    return (2 * live + 1) * sizeof(void *);
}

static void list_object(size_t object, void *context)
{
    struct taking *taking = context;
    struct mf_census *census = &taking->census;
    struct mf_objects *list =
        reach_has(&taking->reach, object) ? &census->reachable : &census->garbage;
    list->at[list->count++] = census->live.at[census->live.count++] = heap.base + object;
}

static void take(void *context)
{
    struct taking *taking = context;
    struct reach *reach = &taking->reach;
    void **lists = NULL;
    if (reach_search(reach, taking->roots == MF_ROOTS_ALL ? world_visit_roots : world_visit_pins))
        lists = os_map(lists_bytes(reach->objects));
    if (lists) {
        taking->census = (struct mf_census){
            {lists, 0}, {lists + reach->objects, 0}, {lists + reach->objects + reach->reached, 0}};
        world_visit_objects(list_object, taking);
    }
    reach_free(reach);
}

int mf_census_take(struct mf_census *census, enum mf_roots roots)
{
    if (!census || (roots != MF_ROOTS_ALL && roots != MF_ROOTS_PINNED)) {
        errno = EINVAL;
        return -1;
    }
    struct taking taking = {.roots = roots};
    world_stop(take, &taking);
    *census = taking.census;
    if (census->live.at)
        return 0;
    errno = ENOMEM;
    return -1;
}

void mf_census_free(struct mf_census *census)
{
    os_unmap(census->live.at, lists_bytes(census->live.count));
    *census = (struct mf_census){0};
}
