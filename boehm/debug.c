/* Boehm's aids to debugging: allocation that knows its place in the source, checks of pointers, and
 * dumps. An object from these calls is like any other. */
#include "finalizers.h"
#include "leaks.h"
#include "stops.h"

#include <mayfly/inspect.h>

const size_t GC_debug_header_size = 0;

size_t GC_get_debug_header_size(void)
{
    return GC_debug_header_size;
}

#define LIST(...) __VA_ARGS__
#define DEFINE_DEBUG_FORM(T, name, parameters, arguments)                                          \
    T *GC_debug_##name(LIST parameters, const char *file, int line)                                \
    {                                                                                              \
        return leaks_watch(GC_##name arguments, file, line);                                       \
    }

DEFINE_DEBUG_FORM(void, malloc, (size_t bytes), (bytes))
DEFINE_DEBUG_FORM(void, malloc_atomic, (size_t bytes), (bytes))
DEFINE_DEBUG_FORM(void, malloc_uncollectable, (size_t bytes), (bytes))
DEFINE_DEBUG_FORM(void, malloc_atomic_uncollectable, (size_t bytes), (bytes))
DEFINE_DEBUG_FORM(void, generic_or_special_malloc, (size_t bytes, int kind), (bytes, kind))
DEFINE_DEBUG_FORM(void, gcj_malloc, (size_t bytes, void *table), (bytes, table))
DEFINE_DEBUG_FORM(void, realloc, (void *object, size_t bytes), (object, bytes))
DEFINE_DEBUG_FORM(char, strdup, (const char *text), (text))
DEFINE_DEBUG_FORM(char, strndup, (const char *text, size_t most), (text, most))
DEFINE_DEBUG_FORM(wchar_t, wcsdup, (const wchar_t *text), (text))

ALIAS(GC_debug_malloc_ignore_off_page, GC_debug_malloc);
ALIAS(GC_debug_malloc_stubborn, GC_debug_malloc);
ALIAS(GC_debug_malloc_atomic_ignore_off_page, GC_debug_malloc_atomic);

void *GC_debug_malloc_replacement(size_t bytes)
{
    return GC_malloc(bytes);
}

/* ---- Checks of pointers ---- */

static void complain_of_two_objects(void *first, void *second)
{
    die("GC_same_obj: %p and %p are not in the same object", first, second);
}

static void complain_of_no_object(void *pointer)
{
    die("%p is in the collected heap, but in no object", pointer);
}

void (*GC_same_obj_print_proc)(void *, void *) = complain_of_two_objects;
void (*GC_is_visible_print_proc)(void *) = complain_of_no_object;
void (*GC_is_valid_displacement_print_proc)(void *) = complain_of_no_object;

void *GC_same_obj(void *first, void *second)
{
    if (mf_base(first) != mf_base(second))
        GC_same_obj_print_proc(first, second);
    return first;
}

void *GC_pre_incr(void **pointer, ptrdiff_t bytes)
{
    return *pointer = GC_same_obj((char *)*pointer + bytes, *pointer);
}

void *GC_post_incr(void **pointer, ptrdiff_t bytes)
{
    void *before = *pointer;
    GC_pre_incr(pointer, bytes);
    return before;
}

static void *require_object(void *pointer, void (*complain)(void *))
{
    if (GC_is_heap_ptr(pointer) && !mf_base(pointer))
        complain(pointer);
    return pointer;
}

void *GC_is_visible(void *slot)
{
    return require_object(slot, GC_is_visible_print_proc);
}

void *GC_is_valid_displacement(void *pointer)
{
    return require_object(pointer, GC_is_valid_displacement_print_proc);
}

/* ---- Dumps ---- */

/* No sweep runs during a callback, so a marked object stays. */
static void enumerate_marked(GC_reachable_object_proc visit, void *context)
{
    char *at = (char *)mf_the_heap_.base, *end = at + mf_usage_().extent;
    while (at < end) {
        size_t bytes = mf_base(at) == at ? mf_size(at) : 0;
        if (bytes && mf_is_marked_(at))
            visit(at, bytes, context);
        at += bytes ? mf_granules_(bytes) * MF_GRANULE_ : MF_GRANULE_;
    }
}

void GC_enumerate_reachable_objects_inner(GC_reachable_object_proc visit, void *context)
{
    /* A census would wait for the cycle that has called the program. */
    if (stop_is_ours) {
        enumerate_marked(visit, context);
        return;
    }
    struct mf_census census;
    if (mf_census_take(&census, MF_ROOTS_ALL))
        GC_abort_on_oom();
    for (size_t i = 0; i < census.reachable.count; i++)
        visit(census.reachable.at[i], mf_size(census.reachable.at[i]), context);
    mf_census_free(&census);
}

void GC_dump_regions(void)
{
    GC_printf("heap at %p: %zu bytes, of which %zu are free; %zu more are unmapped\n",
              (void *)mf_the_heap_.base, GC_get_heap_size(), GC_get_free_bytes(),
              GC_get_unmapped_bytes());
}

void GC_dump_finalization(void)
{
    GC_printf("%zu disappearing links; %zu finalizers registered so far, %zu waiting to run\n",
              mf_link_count(), GET(finalizers_registered), finalizers_waiting());
}

void GC_dump_named(const char *name)
{
    GC_printf("Mayfly after collection %lu%s%s\n", GC_get_gc_no(), name ? ": " : "",
              name ? name : "");
    GC_dump_regions();
    GC_dump_finalization();
}

void GC_dump(void)
{
    GC_dump_named(NULL);
}

void GC_print_free_list(int kind, size_t granules)
{
    GC_printf("Mayfly keeps no free list for objects of kind %d and %zu granules\n", kind,
              granules);
}
