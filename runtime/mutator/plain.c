/* The calls of detail/plain.h that allocate or steer the collector. */
#include "collector/hooks.h"
#include "collector/schedule.h"
#include "mutator/allocate.h"

void *mf_alloc_kind_(struct mf_kind_ *kind, size_t bytes)
{
    return allocate(hooks_layout_of(kind), bytes);
}

void mf_set_least_heap_(size_t bytes)
{
    schedule_set_least_goal(bytes);
}
