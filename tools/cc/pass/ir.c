/* Small questions about LLVM's IR. None asks what a pointer points to, which later LLVMs forget. */
#include "ir.h"

#include <string.h>

const char *name_of(LLVMValueRef value)
{
    size_t length;
    const char *name = LLVMGetValueName2(value, &length);
    return length ? name : "";
}

bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

LLVMOpcode opcode_of(LLVMValueRef value)
{
    return LLVMIsAConstantExpr(value) ? LLVMGetConstOpcode(value) : LLVMGetInstructionOpcode(value);
}

const char *callee_name(LLVMValueRef value)
{
    if (!LLVMIsACallInst(value))
        return "";
    LLVMValueRef callee = LLVMGetCalledValue(value);
    return LLVMIsAFunction(callee) ? name_of(callee) : "";
}

bool is_call_of(LLVMValueRef user, LLVMValueRef function)
{
    return LLVMIsACallInst(user) && LLVMGetCalledValue(user) == function &&
           LLVMGetCalledFunctionType(user) == LLVMGlobalGetValueType(function);
}

bool is_vector(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMVectorTypeKind;
}

bool is_pointer(LLVMTypeRef type)
{
    return LLVMGetTypeKind(type) == LLVMPointerTypeKind;
}

LLVMTypeRef lane_type(LLVMTypeRef type)
{
    bool has_lanes = is_vector(type) || LLVMGetTypeKind(type) == LLVMScalableVectorTypeKind;
    return has_lanes ? LLVMGetElementType(type) : type;
}

uint64_t bytes_of(const struct pass *pass, LLVMTypeRef type)
{
    return LLVMStoreSizeOfType(pass->data, type);
}

bool has_narrow_lanes(const struct pass *pass, LLVMValueRef value)
{
    return bytes_of(pass, lane_type(LLVMTypeOf(value))) < WORD_BYTES;
}

unsigned metadata_kind(const struct pass *pass, const char *name)
{
    return LLVMGetMDKindIDInContext(pass->context, name, strlen(name));
}

LLVMValueRef empty_mark(const struct pass *pass)
{
    return LLVMMetadataAsValue(pass->context, LLVMMDNodeInContext2(pass->context, NULL, 0));
}

LLVMValueRef access_tag(const struct pass *pass, LLVMValueRef access)
{
    LLVMValueRef tag = LLVMGetMetadata(access, metadata_kind(pass, "tbaa"));
    return tag && LLVMGetMDNodeNumOperands(tag) >= 3 ? tag : NULL;
}

unsigned attribute_kind(const char *name)
{
    return LLVMGetEnumAttributeKindForName(name, strlen(name));
}

enum visit visit(struct visited *visited, LLVMValueRef value)
{
    for (size_t i = 0; i < visited->count; i++)
        if (visited->at[i] == value)
            return VISIT_AGAIN;
    if (visited->count == sizeof visited->at / sizeof *visited->at)
        return VISIT_TOO_MANY;
    visited->at[visited->count++] = value;
    return VISIT_FIRST;
}
