/* Which of the features that add work to a cycle the program has used so far. */
#ifndef MAYFLY_GREY_FEATURES_IN_USE_H
#define MAYFLY_GREY_FEATURES_IN_USE_H

#include "os/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>

enum feature {
    WEAK_REFERENCES = 1,
    WEAK_MAPS = 2,
    FINALIZERS = 4,
    ORDERED_FINALIZERS = 8,
    ROOT_ARGS = 16, /* collected arguments of finalizers, under plain stores */
    LINKS = 32,
    TIED_ARGS = 64, /* the same otherwise: they live as long as their objects */
};

extern _Atomic unsigned features_in_use;

ALWAYS_INLINE bool features_use_any(unsigned features)
{
    return atomic_load_explicit(&features_in_use, memory_order_relaxed) & features;
}

/* The thread's next answer publishes this, along with whatever it goes on to make. */
ALWAYS_INLINE void features_use(enum feature feature)
{
    if (unlikely(!features_use_any(feature)))
        atomic_fetch_or(&features_in_use, feature);
}

#endif
