/* The program's calls for roots. */
#include "collector/roots.h"

#include "threads/thread.h"

void mf_pin(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    if (!object)
        return;
    thread_enter();
    if (!roots_pin(object))
        os_die("mf_pin: no memory to record the pin of %p", pointer);
    /* The count comes first: a scan of pins that missed it had begun, so this shades (rule 6). */
    shade_new_root(&this_thread.marks, (uintptr_t)pointer);
    thread_leave();
}

void mf_unpin(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    bool in_heap = heap_offset_of((uintptr_t)pointer) < heap_top();
    if (in_heap && (!object || !roots_unpin(object)))
        os_die("mf_unpin: %p is not pinned", pointer);
}

bool mf_is_pinned(const void *pointer)
{
    size_t object = heap_object_of((uintptr_t)pointer);
    return object && roots_is_pinned(object);
}

void mf_add_roots(const void *start, size_t bytes)
{
    if (!start || bytes > UINTPTR_MAX - (uintptr_t)start)
        os_die("mf_add_roots: %zu bytes at %p is not a range of memory", bytes, start);
    if (heap_offset_of((uintptr_t)start) < heap_top())
        os_die("mf_add_roots: %p is in a collected object; use mf_pin", start);
    thread_shield(); /* it calls malloc or free */
    if (!roots_add_range(start, bytes))
        os_die("mf_add_roots: no memory to record the range at %p", start);
    thread_unshield();
    mf_copy((void *)start, start, bytes);
}

void mf_remove_roots(const void *start)
{
    thread_shield(); /* it calls malloc or free */
    if (!roots_remove_range(start))
        os_die("mf_remove_roots: %p is not the start of a range from mf_add_roots", start);
    thread_unshield();
}

void(mf_keep_alive)(const void *object)
{
    mf_keep_alive(object);
}
