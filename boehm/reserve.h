/* Memory for a callback that allocates during a stop. Boehm's manual forbids that, but a program
 * with one thread gets away with it there, and Crystal's first call of its hook may do it. The
 * collector cannot serve such a request, so the object is outside the heap, and a root for ever. */
#ifndef MAYFLY_BOEHM_RESERVE_H
#define MAYFLY_BOEHM_RESERVE_H

#include "common.h"

/* With the allocation lock held. The memory is zero. */
void *reserve_take(size_t bytes);
void reserve_mark(void);

/* 0 unless the object is from reserve_take. */
size_t reserve_size_of(const void *object);

#endif
