/* The collector starts at the first call that needs it, or at mf_init. */
#ifndef MAYFLY_MUTATOR_START_H
#define MAYFLY_MUTATOR_START_H

#include "mutator/settings.h"
#include "os/cpu.h"

#include <mayfly.h>
#include <stdatomic.h>

extern struct runtime {
    /* Its release publishes the rest, which is then fixed. */
    _Alignas(CACHE_LINE) _Atomic bool started;
    bool is_watched; /* by a sanitizer or by Valgrind */
    struct mf_options options;
    size_t bill_bytes;  /* a thread pays once it has claimed this much */
    uint32_t grey_step; /* and tells the grey trigger once it has shaded this many */
} runtime;

void runtime_start_slow(void);
/* The last step of that. The layer above, runtime/inspect, defines it. */
void runtime_start_tools(const struct mf_options *options, const struct tool_settings *tools);

ALWAYS_INLINE bool runtime_has_started(void)
{
    return atomic_load_explicit(&runtime.started, memory_order_acquire);
}

ALWAYS_INLINE void runtime_start(void)
{
    if (unlikely(!runtime_has_started()))
        runtime_start_slow();
}

#endif
