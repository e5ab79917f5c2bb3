/* Deals with functions that were compiled without barriers and write pointers for their callers. */
#ifndef MAYFLY_CC_CALLS_H
#define MAYFLY_CC_CALLS_H

#include "ir.h"

/* Changes each use of `function`, which the module declares, if it is one of them. */
void guard_uses(const struct pass *pass, LLVMValueRef function);

#endif
