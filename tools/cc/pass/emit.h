/* Emits calls of the functions in guards.c, at the builder's position. */
#ifndef MAYFLY_CC_EMIT_H
#define MAYFLY_CC_EMIT_H

#include "ir.h"

void emit_before(const struct pass *pass, LLVMValueRef instruction);
void emit_after(const struct pass *pass, LLVMValueRef instruction);

LLVMValueRef word_constant(const struct pass *pass, uint64_t value);
/* A pointer or an integer, as a word. */
LLVMValueRef as_word(const struct pass *pass, LLVMValueRef value);
/* `address` plus `offset` bytes, as a pointer to `type`. */
LLVMValueRef address_at(const struct pass *pass, LLVMValueRef address, uint64_t offset,
                        LLVMTypeRef type);

/* Guards each whole word of `value`, which is about to be stored at `address`; or, if that is NULL,
 * at places that are not known. */
void guard_words(const struct pass *pass, LLVMValueRef address, LLVMValueRef value);

/* Guards the words that a store of `bytes` at `address` has just touched, in whole or in part. */
void guard_pieces(const struct pass *pass, LLVMValueRef address, uint64_t bytes,
                  unsigned alignment);

/* Calls a function of guards.c, with each argument as a word. */
LLVMValueRef call_guard(const struct pass *pass, const char *name, LLVMValueRef *arguments,
                        unsigned count);
#define CALL_GUARD(pass, name, ...)                                                                \
    call_guard(pass, name, (LLVMValueRef[]){__VA_ARGS__},                                          \
               sizeof((LLVMValueRef[]){__VA_ARGS__}) / sizeof(LLVMValueRef))

/* The module's function of that name, declared if need be, as one of the given type. */
LLVMValueRef declare(const struct pass *pass, const char *name, LLVMTypeRef type);

#endif
