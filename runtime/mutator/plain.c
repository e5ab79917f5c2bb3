/* The calls of detail/plain.h that allocate or steer the collector. */
#include "collector/schedule.h"
#include "heap/freed.h"
#include "heap/release.h"
#include "heap/sweep.h"
#include "mutator/allocate.h"
#include "mutator/settings.h"
#include "mutator/start.h"
#include "threads/hooks.h"
#include "threads/thread.h"

void *mf_alloc_kind_(struct mf_kind_ *kind, size_t bytes)
{
    return allocate(hooks_layout_of(kind), bytes);
}

void *mf_bump_kind_(struct mf_kind_ *kind, size_t bytes)
{
    const struct cell_class *class = layout_class(hooks_layout_of(kind), bytes);
    void *cell;
    return class && allocator_bump(class, &cell) ? cell : NULL;
}

void mf_set_least_heap_(size_t bytes)
{
    schedule_set_least_goal(bytes);
}

void mf_request_full_cycle_(void)
{
    schedule_full(TRIGGER_REQUEST);
}

void mf_release_(void)
{
    thread_shield();
    while (runtime_has_started() && release_some(0))
        continue;
    thread_unshield();
}

bool mf_allow_execution_(void)
{
    if (!runtime_has_started())
        pages_allow_execution();
    return !runtime_has_started();
}

bool mf_parse_size_(const char *text, size_t *bytes)
{
    return settings_parse_size(text, bytes);
}

struct mf_usage_ mf_usage_(void)
{
    if (!runtime_has_started())
        return (struct mf_usage_){0};
    size_t unbilled = this_thread.allocator.unbilled;
    /* In this order, what was freed is also in the total. */
    size_t freed = sweep_freed_bytes() + this_thread.allocator.credit;
    size_t allocated = allocator_total() + unbilled;
    struct mf_turnover_ turnover = freed_turnover();
    return (struct mf_usage_){
        allocated,  allocated - freed, schedule_history().live, pages_resident_bytes(),
        heap_top(), turnover.freed,    turnover.reused};
}

/* The thread is busy, so no stop takes the run away or finds the list half made. */
void mf_extend_list_(void *last, size_t bytes)
{
    const struct cell_class *class = heap_span_at(heap_offset_of((uintptr_t)last))->class;
    size_t cell = class->bytes;
    thread_enter();
    struct mf_run_ *run = &mf_this_thread_.runs[atomic_load(&class->run)];
    uintptr_t cursor = run->cursor, limit = run->limit, chain_limit = run->chain_limit;
    mf_word_ *link = last;
    for (uintptr_t end = MIN(limit, cursor + bytes); cursor < end; cursor += cell)
        link = (mf_word_ *)(*link = cursor);
    for (size_t taken = 0; !limit && cursor < chain_limit && taken < bytes; taken += cell) {
        link = (mf_word_ *)(*link = cursor);
        cursor += cell + *link;
    }
    if (link != last)
        run->cursor = cursor;
    *link = 0;
    thread_leave();
}

void mf_set_stack_end_(char *const *end)
{
    this_thread.told_stack_end = end;
}
