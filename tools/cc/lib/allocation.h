/* Boehm's two main allocations, shared by the library and the code that the pass inlines. */
#ifndef MAYFLY_CC_ALLOCATION_H
#define MAYFLY_CC_ALLOCATION_H

#include "../include/gc/gc.h"

/* <mayfly.h>'s inline allocation then takes the slow paths that also run finalizers. */
#define mf_alloc_slow_ mf_cc_malloc_slow_
#define mf_alloc_data_slow_ mf_cc_malloc_atomic_slow_
#include <mayfly.h>
#undef mf_alloc_slow_
#undef mf_alloc_data_slow_

/* Whether a pointer just past the end would otherwise miss the object. */
MF_INLINE_ bool needs_padding(size_t bytes)
{
    return bytes % MF_GRANULE_ == 0 && GC_all_interior_pointers;
}

/* A branch, not a sum, so that each size is a constant if `bytes` is. */
MF_INLINE_ void *allocate_scanned(size_t bytes)
{
    return needs_padding(bytes) ? mf_alloc(bytes + 1) : mf_alloc(bytes);
}

MF_INLINE_ void *allocate_atomic(size_t bytes)
{
    return needs_padding(bytes) ? mf_alloc_data(bytes + 1) : mf_alloc_data(bytes);
}

#endif
