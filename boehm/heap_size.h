/* The heap's size as a Boehm program sets it and sees it. */
#ifndef MAYFLY_BOEHM_HEAP_SIZE_H
#define MAYFLY_BOEHM_HEAP_SIZE_H

#include "common.h"

/* From GC_set_max_heap_size; 0 if there is none. */
extern size_t heap_most;
/* Whether a callback has changed that, so that heap_update_limit is due outside the stop. */
extern bool heap_limit_is_stale;

void heap_update_limit(void);

/* Whether an object of this size keeps the heap within that: now, and if it were the only one. */
MF_INLINE_ bool heap_has_room(size_t bytes)
{
    size_t most = GET(heap_most);
    return !most || mf_usage_().used + bytes <= most;
}

bool heap_could_hold(size_t bytes);

/* What GC_expand_hp has asked for in all. */
size_t heap_least(void);
/* Lets the heap be as small as what it holds. */
void heap_shrink(void);

size_t heap_size(struct mf_usage_ usage);
/* Calls GC_on_heap_resize if the size has changed. */
void heap_report_size(void);

#endif
