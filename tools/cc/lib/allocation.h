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

/* With a byte more, a pointer just past the end keeps the object alive. No branch depends on the
 * size, which is often unpredictable. */
MF_INLINE_ size_t padded(size_t bytes)
{
    return bytes + ((bytes % MF_GRANULE_ == 0) & (GC_all_interior_pointers != 0));
}

/* What some calls with a constant size allocate. The pass makes one for each file that has such
 * calls, from the last three words. A struct has blocks of its own, so that a walk over one kind
 * touches less memory. */
struct mf_cc_kind_ {
    uint64_t run; /* its offset, with the cell's bytes in the upper half; 0 until it has one */
    void *layout;
    const char *name; /* NULL unless it is known to be a struct */
    size_t bytes, is_atomic;
};

MF_API void *mf_cc_malloc_kind_slow_(struct mf_cc_kind_ *kind);

#endif
