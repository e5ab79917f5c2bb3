/* The calls that tune Boehm's collector, or ask for something that Mayfly always does. */
#include "common.h"

DEFINE_VARIABLE(int, java_finalization, 1); /* what a finalizer can reach is always kept */
DEFINE_VARIABLE(int, dont_expand, 0);
DEFINE_VARIABLE(int, dont_precollect, 0);
DEFINE_VARIABLE(int, full_freq, 19);
DEFINE_VARIABLE(int, use_entire_heap, 0);
DEFINE_VARIABLE(GC_word, free_space_divisor, 3);
DEFINE_VARIABLE(GC_word, max_retries, 0);
DEFINE_VARIABLE(unsigned long, time_limit, GC_TIME_UNLIMITED);
DEFINE_SETTING(size_t, min_bytes_allocd, 1);
DEFINE_SETTING(int, rate, 10);
DEFINE_SETTING(int, max_prior_attempts, 1);
DEFINE_SETTING(int, manual_vdb_allowed, 0);

static unsigned long time_limit_ns;

void GC_set_time_limit_tv(struct GC_timeval_s limit)
{
    GC_set_time_limit(limit.tv_ms);
    SET(time_limit_ns, limit.tv_nsec);
}

struct GC_timeval_s GC_get_time_limit_tv(void)
{
    return (struct GC_timeval_s){GC_get_time_limit(), GET(time_limit_ns)};
}

/* The kernel tracks written pages in a way that system calls do not notice. */
int GC_incremental_protection_needs(void)
{
    return GC_PROTECTS_NONE;
}

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define HINT(name, parameters)                                                                     \
    void name parameters                                                                           \
    {                                                                                              \
    }

HINT(GC_deinit, (void))
HINT(GC_start_mark_threads, (void))
HINT(GC_allow_register_threads, (void))
HINT(GC_register_altstack, (void *stack, GC_word bytes, void *other_stack, GC_word other_bytes))
HINT(GC_set_handle_fork, (int mode))
HINT(GC_atfork_prepare, (void))
HINT(GC_atfork_parent, (void))
HINT(GC_atfork_child, (void))
HINT(GC_register_displacement, (size_t offset))
HINT(GC_debug_register_displacement, (size_t offset))
HINT(GC_change_stubborn, (const void *object))
HINT(GC_debug_change_stubborn, (const void *object))
HINT(GC_end_stubborn_change, (const void *object))
HINT(GC_debug_end_stubborn_change, (const void *object))
HINT(GC_push_finalizer_structures, (void))
HINT(GC_init_finalized_malloc, (void))
/* To keep an object is always safe, and the next full cycle judges it afresh. */
HINT(GC_clear_mark_bit, (const void *object))

/* Mayfly finds a coroutine's stack by itself. A getter that gives 0 is how Boehm's interface says
 * that no corrector will be called. */
void GC_set_sp_corrector(GC_sp_corrector_proc corrector)
{
    (void)corrector;
}

GC_sp_corrector_proc GC_get_sp_corrector(void)
{
    return NULL;
}
