/* The module being changed, and small questions about LLVM's IR that the whole pass asks. */
#ifndef MAYFLY_CC_IR_H
#define MAYFLY_CC_IR_H

#include <llvm-c/Core.h>
#include <llvm-c/Target.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { WORD_BYTES = 8, WORD_BITS = 64 };

struct pass {
    LLVMContextRef context;
    LLVMModuleRef module;
    LLVMModuleRef guards; /* guards.c */
    LLVMTargetDataRef data;
    LLVMBuilderRef builder;
    LLVMTypeRef word;
    bool inlines; /* speed matters more than size */
    bool in_loop; /* the code being guarded seems to be in one */
};

#define FOR_EACH_USE(use, value)                                                                   \
    for (LLVMUseRef use = LLVMGetFirstUse(value); use; use = LLVMGetNextUse(use))

const char *name_of(LLVMValueRef value);
bool starts_with(const char *text, const char *prefix);
/* Of an instruction or a constant expression; otherwise 0. */
LLVMOpcode opcode_of(LLVMValueRef value);
/* The name of the function that `value` calls; "" if it is no direct call. */
const char *callee_name(LLVMValueRef value);
/* Whether `user` calls `function`, as the type that it was declared with. */
bool is_call_of(LLVMValueRef user, LLVMValueRef function);

bool is_vector(LLVMTypeRef type);
bool is_pointer(LLVMTypeRef type);
/* A vector's element type; any other type itself. */
LLVMTypeRef lane_type(LLVMTypeRef type);
uint64_t bytes_of(const struct pass *pass, LLVMTypeRef type);
bool has_narrow_lanes(const struct pass *pass, LLVMValueRef value);

unsigned metadata_kind(const struct pass *pass, const char *name);
LLVMValueRef empty_mark(const struct pass *pass);
/* What C's aliasing rules say of a load or store: its struct, its own type and its offset; or NULL.
 */
LLVMValueRef access_tag(const struct pass *pass, LLVMValueRef access);
unsigned attribute_kind(const char *name);

/* A short memory of the values that a search has seen. */
struct visited {
    LLVMValueRef at[64];
    size_t count;
};
enum visit { VISIT_FIRST, VISIT_AGAIN, VISIT_TOO_MANY };
enum visit visit(struct visited *visited, LLVMValueRef value);

#endif
