/* Running the collector, and holding it back. */
#ifndef MAYFLY_BOEHM_COLLECTION_H
#define MAYFLY_BOEHM_COLLECTION_H

#include "common.h"

/* The value of GC_dont_gc that the runtime has been set up for; -1 if it must be looked at. */
extern int collection_prepared_for;

void collection_prepare_slowly(void);

/* Comes before every slow allocation. A program may never call GC_init, and may assign to
 * GC_dont_gc. */
MF_INLINE_ void collection_prepare(void)
{
    if (unlikely(GET(collection_prepared_for) != GET(GC_dont_gc)))
        collection_prepare_slowly();
}

bool collection_is_unwanted(void);
/* With the allocation lock held: disables or enables the runtime's cycles to match that. */
void collection_tell_runtime(void);

/* A full collection, unless they are disabled; returns whether there was one. The first then polls
 * for finalizers. */
bool collection_run(void);
bool collection_run_quietly(void);

#endif
