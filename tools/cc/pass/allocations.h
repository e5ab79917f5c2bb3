/* Boehm's allocation calls. */
#ifndef MAYFLY_CC_ALLOCATIONS_H
#define MAYFLY_CC_ALLOCATIONS_H

#include "ir.h"

/* Call it last: the other passes know these calls by name. */
void inline_allocations(const struct pass *pass);

#endif
