/* Which memory needs no barrier. */
#ifndef MAYFLY_CC_PLACES_H
#define MAYFLY_CC_PLACES_H

#include "ir.h"

/* Whether code other than this function's own could learn the address `local`. */
bool escapes(LLVMValueRef local);

/* Finds the function's locals that do not escape. Call it before the function is changed. */
void mark_private_locals(const struct pass *pass, LLVMValueRef function);
/* Whether `address` lies in one of them, in an object that is never scanned, or in the allocator's
 * own state. */
bool needs_no_barrier(const struct pass *pass, LLVMValueRef address);

/* Whether `address` lies in a constant, which can hold no collected pointer. */
bool is_constant_data(const struct pass *pass, LLVMValueRef address);

#endif
