/* Passes lists of freed cells between threads. The second word of a shared list's first cell leads
 * to the next list. */
#include "heap/freed.h"

#include "os/memory.h"

_Static_assert((int)MF_FREED_CLASSES_ == SIZE_CLASSES, "each size class has its lists");

/* Negated, like the links. Guarded by the heap lock; may be peeked at. */
static _Atomic uintptr_t shared[2][SIZE_CLASSES];
static bool has_shared;
static _Atomic size_t total_freed, total_reused;

static void count_turnover(struct mf_freed_ *freed)
{
    atomic_fetch_add_explicit(&total_freed, freed->turnover.freed, memory_order_relaxed);
    atomic_fetch_add_explicit(&total_reused, freed->turnover.reused, memory_order_relaxed);
    freed->turnover = (struct mf_turnover_){0};
}

struct mf_turnover_ freed_turnover(void)
{
    const struct mf_freed_ *own = mf_this_thread_.freed;
    struct mf_turnover_ all = own ? own->turnover : (struct mf_turnover_){0};
    all.freed += atomic_load_explicit(&total_freed, memory_order_relaxed);
    all.reused += atomic_load_explicit(&total_reused, memory_order_relaxed);
    return all;
}

struct mf_freed_ *freed_open(struct mf_freed_ **own)
{
    if (!*own)
        mf_this_thread_.freed = *own = os_map(sizeof **own);
    struct mf_freed_ *freed = *own;
    if (freed && !freed->is_open) {
        count_turnover(freed);
        *freed = (struct mf_freed_){.is_open = true};
    }
    return freed;
}

void freed_share(struct mf_freed_ *freed, bool traced, unsigned size_class)
{
    struct mf_freed_list_ *list = &freed->lists[traced][size_class];
    _Atomic uintptr_t *first = &shared[traced][size_class];
    count_turnover(freed);
    if (list->first) {
        sanitizers_release(first);
        heap_lock();
        list->first[1] = atomic_load_explicit(first, memory_order_relaxed);
        atomic_store_explicit(first, -(uintptr_t)list->first, memory_order_relaxed);
        has_shared = true;
        heap_unlock();
    }
    *list = (struct mf_freed_list_){0};
}

bool freed_has_shared(bool traced, unsigned size_class)
{
    return atomic_load_explicit(&shared[traced][size_class], memory_order_relaxed);
}

void freed_take_shared(struct mf_freed_ *freed, bool traced, unsigned size_class)
{
    _Atomic uintptr_t *first = &shared[traced][size_class];
    count_turnover(freed);
    heap_lock();
    mf_word_ *cell = (mf_word_ *)-atomic_load_explicit(first, memory_order_relaxed);
    sanitizers_acquire(first);
    if (cell) {
        atomic_store_explicit(first, cell[1], memory_order_relaxed);
        cell[1] = 0;
    }
    heap_unlock();
    freed->lists[traced][size_class] = (struct mf_freed_list_){.first = cell};
}

void freed_close(struct mf_freed_ *freed)
{
    count_turnover(freed);
    for (int traced = 0; freed->is_open && traced < 2; traced++)
        for (unsigned size_class = 0; size_class < SIZE_CLASSES; size_class++)
            if (freed->lists[traced][size_class].first)
                freed_share(freed, traced, size_class);
    mf_this_thread_.freed = NULL;
    os_unmap(freed, sizeof *freed);
}

void freed_drop_shared(void)
{
    for (int traced = 0; has_shared && traced < 2; traced++)
        for (unsigned size_class = 0; size_class < SIZE_CLASSES; size_class++)
            atomic_store_explicit(&shared[traced][size_class], 0, memory_order_relaxed);
    has_shared = false;
}
