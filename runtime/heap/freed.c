/* Passes lists of freed cells between threads. The second word of a shared list's first cell is the
 * offset of the next list. */
#include "heap/freed.h"

/* Guarded by the heap lock; may be peeked at. */
static _Atomic size_t shared[2][SIZE_CLASSES];
static bool has_shared;

void freed_share(struct freed_list *list, bool traced, unsigned size_class)
{
    _Atomic size_t *first = &shared[traced][size_class];
    sanitizers_release(first);
    heap_lock();
    freed_words(list->first)[1] = atomic_load_explicit(first, memory_order_relaxed);
    atomic_store_explicit(first, list->first, memory_order_relaxed);
    has_shared = true;
    heap_unlock();
    *list = (struct freed_list){0};
}

bool freed_take_shared(struct freed_list *list, bool traced, unsigned size_class)
{
    _Atomic size_t *first = &shared[traced][size_class];
    if (!atomic_load_explicit(first, memory_order_relaxed))
        return false;
    heap_lock();
    size_t cell = atomic_load_explicit(first, memory_order_relaxed);
    if (cell) {
        atomic_store_explicit(first, freed_words(cell)[1], memory_order_relaxed);
        freed_words(cell)[1] = 0;
    }
    heap_unlock();
    sanitizers_acquire(first);
    *list = (struct freed_list){.first = cell};
    return cell;
}

void freed_share_all(struct freed *freed)
{
    for (int traced = 0; traced < 2; traced++)
        for (unsigned size_class = 0; size_class < SIZE_CLASSES; size_class++)
            if (freed->lists[traced][size_class].first)
                freed_share(&freed->lists[traced][size_class], traced, size_class);
}

void freed_drop_shared(void)
{
    for (int traced = 0; has_shared && traced < 2; traced++)
        for (unsigned size_class = 0; size_class < SIZE_CLASSES; size_class++)
            atomic_store_explicit(&shared[traced][size_class], 0, memory_order_relaxed);
    has_shared = false;
}
