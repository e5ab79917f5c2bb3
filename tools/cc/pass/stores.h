/* Puts barriers on the instructions and intrinsics that write memory. */
#ifndef MAYFLY_CC_STORES_H
#define MAYFLY_CC_STORES_H

#include "ir.h"

/* May replace `instruction`. Leaves alone one that can write no pointer. */
void guard_instruction(const struct pass *pass, LLVMValueRef instruction);

/* Guards the structs that `function` receives by value, where it lets their address out. */
void guard_parameters(const struct pass *pass, LLVMValueRef function);

#endif
