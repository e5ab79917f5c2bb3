/* Each walk makes the short list anew, from all threads or from the list itself. */
#include "threads/dormant.h"

#include "os/cpu.h"

/* With more threads awake than this, the dormant ones add little to a round. */
enum { MOST_LISTED = 256 };

/* The asker's. */
static struct {
    struct os_thread *threads[MOST_LISTED];
    size_t count;
    size_t position, end; /* of a walk over the list, which keeps ahead of `count` */
    uint64_t wakings;     /* when it was begun */
    bool whole, in_use;
} list;

static _Alignas(CACHE_LINE) _Atomic uint64_t wakings;

/* Either the asker sees the waking, or the thread sees the request. */
void dormant_note_waking(void)
{
    atomic_fetch_add(&wakings, 1);
    atomic_thread_fence(memory_order_seq_cst);
}

void dormant_forget_list(void)
{
    list.whole = false;
}

void dormant_begin_walk(bool may_skip)
{
    uint64_t woken = atomic_load(&wakings);
    /* Only a borrowed list tells of every thread that comes. */
    list.in_use = may_skip && list.whole && list.wakings == woken && !os_threads_need_telling();
    list.position = 0;
    list.end = list.count;
    list.count = 0;
    list.wakings = woken;
    list.whole = false;
}

struct os_thread *dormant_walk_next(struct os_thread *owner)
{
    if (list.in_use)
        owner = list.position < list.end ? list.threads[list.position++] : NULL;
    else
        owner = os_threads_next(owner);
    list.whole = !owner && list.count <= MOST_LISTED;
    return owner;
}

void dormant_note_other(struct os_thread *owner)
{
    if (list.count++ < MOST_LISTED)
        list.threads[list.count - 1] = owner;
}
