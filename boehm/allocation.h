/* The one slow path that all of Boehm's allocation calls share. */
#ifndef MAYFLY_BOEHM_ALLOCATION_H
#define MAYFLY_BOEHM_ALLOCATION_H

#include "common.h"

/* The kinds that exist from the start, after GC_I_PTRFREE and GC_I_NORMAL. */
enum { UNCOLLECTABLE = 2, ATOMIC_UNCOLLECTABLE, BUILT_IN_KINDS };

struct request {
    size_t bytes;          /* as the program asked */
    struct mf_kind_ *kind; /* if NULL, `atomic` tells the kind */
    bool atomic;
    size_t alignment; /* or 0 */
    void *resized;    /* unless NULL, an object to resize; only `bytes` then counts */
};

/* Returns NULL if memory has run out. May run finalizers. */
void *allocation_try(const struct request *request);
/* The same, but if memory has run out it returns what GC_oom_fn does. */
void *allocate(const struct request *request);
void *allocate_of_kind(struct mf_kind_ *kind, size_t bytes);
void *allocation_failed(size_t bytes);

/* The size of the object for a request: whole granules, with any byte past the end. */
size_t padded(size_t bytes);

/* Call this when GC_all_interior_pointers, GC_find_leak or stop_is_ours may have changed. */
void allocation_configure(void);

#endif
