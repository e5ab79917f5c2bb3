/* The calls that tune Boehm's collector, or ask for something that Mayfly always does. */
#include "settings.h"

#include <gc/gc.h>

DEFINE_SETTING(int, java_finalization, 1); /* what a finalizer can reach is always kept */
DEFINE_SETTING(int, no_dls, 0);
DEFINE_SETTING(int, dont_expand, 0);
DEFINE_SETTING(int, dont_precollect, 0);
DEFINE_SETTING(int, full_freq, 19);
DEFINE_SETTING(int, force_unmap_on_gcollect, 0);
DEFINE_SETTING(int, use_entire_heap, 0);
DEFINE_SETTING(GC_word, free_space_divisor, 3);
DEFINE_SETTING(GC_word, max_retries, 0);
DEFINE_SETTING(GC_word, non_gc_bytes, 0);
DEFINE_SETTING(size_t, min_bytes_allocd, 1);
DEFINE_SETTING(unsigned long, time_limit, GC_TIME_UNLIMITED);

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define HINT(name, parameters)                                                                     \
    void name parameters                                                                           \
    {                                                                                              \
    }

HINT(GC_enable_incremental, (void))
HINT(GC_set_markers_count, (unsigned count))
HINT(GC_start_mark_threads, (void))
HINT(GC_allow_register_threads, (void))
HINT(GC_set_handle_fork, (int mode))
HINT(GC_atfork_prepare, (void))
HINT(GC_atfork_parent, (void))
HINT(GC_atfork_child, (void))
HINT(GC_register_displacement, (size_t offset))
HINT(GC_exclude_static_roots, (void *start, void *end))
HINT(GC_end_stubborn_change, (const void *object))

int GC_expand_hp(size_t bytes)
{
    return 1; /* the heap grows when it must */
}

int GC_is_incremental_mode(void)
{
    return 1;
}

int GC_get_find_leak(void)
{
    return 0;
}
