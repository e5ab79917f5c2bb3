/* Which values may hold a pointer, or a piece of one. */
#ifndef MAYFLY_CC_VALUES_H
#define MAYFLY_CC_VALUES_H

#include "ir.h"

/* False only if no bits of a collected object's address can be in `value`. */
bool may_carry_pointer(const struct pass *pass, LLVMValueRef value);

/* Whether the C type of a load or store is narrower than a pointer and, under the aliasing rules in
 * force, cannot be used to copy one. */
bool accesses_small_number(const struct pass *pass, LLVMValueRef access);

/* The word that `piece` was cut from, or NULL. */
LLVMValueRef whole_of(const struct pass *pass, LLVMValueRef piece);

#endif
