/* Follows a value back to where its bits came from.
 *
 * Any 64-bit integer arithmetic may yield a pointer. In narrower integers and in floating point, a
 * pointer's bits survive only if they are moved, not if they are computed with. */
#include "values.h"

#include <string.h>

struct search {
    const struct pass *pass;
    struct visited visited;
};

static bool carries(struct search *search, LLVMValueRef value);

static bool operands_carry(struct search *search, LLVMValueRef value, int first, int end)
{
    for (int i = first; i < end; i++)
        if (carries(search, LLVMGetOperand(value, i)))
            return true;
    return false;
}

static bool is_floating(LLVMValueRef value)
{
    LLVMTypeKind kind = LLVMGetTypeKind(lane_type(LLVMTypeOf(value)));
    return kind >= LLVMHalfTypeKind && kind <= LLVMPPC_FP128TypeKind;
}

/* The second operand if it is a constant of at most a word, and otherwise `fallback`. */
static uint64_t constant_operand(LLVMValueRef value, uint64_t fallback)
{
    LLVMValueRef operand = LLVMGetOperand(value, 1);
    bool fits = LLVMIsAConstantInt(operand) && !is_vector(LLVMTypeOf(value)) &&
                LLVMGetIntTypeWidth(LLVMTypeOf(value)) <= WORD_BITS;
    return fits ? LLVMConstIntGetZExtValue(operand) : fallback;
}

static bool keeps_whole_bytes(uint64_t mask)
{
    for (; mask; mask >>= 8)
        if ((mask & 0xff) != 0 && (mask & 0xff) != 0xff)
            return false;
    return true;
}

static bool is_floating_arithmetic(const char *callee)
{
    static const char *const prefixes[] = {"llvm.fmuladd.", "llvm.fma.",    "llvm.sqrt.",
                                           "llvm.fabs.",    "llvm.minnum.", "llvm.maxnum.",
                                           "llvm.floor.",   "llvm.ceil.",   "llvm.vector.reduce.f"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (starts_with(callee, prefixes[i]))
            return true;
    return false;
}

static bool narrow_arithmetic_carries(struct search *search, LLVMValueRef value)
{
    switch (opcode_of(value)) {
    case LLVMShl:
    case LLVMLShr:
    case LLVMAShr:
        return constant_operand(value, 0) % 8 == 0 && operands_carry(search, value, 0, 1);
    case LLVMAnd:
        return keeps_whole_bytes(constant_operand(value, 0)) && operands_carry(search, value, 0, 1);
    case LLVMOr:
        return !LLVMIsConstant(LLVMGetOperand(value, 1)) && operands_carry(search, value, 0, 2);
    default:
        return false;
    }
}

static bool carries(struct search *search, LLVMValueRef value)
{
    if (LLVMIsConstant(value) || LLVMIsAAllocaInst(value))
        return false;
    enum visit seen = visit(&search->visited, value);
    if (seen != VISIT_FIRST)
        return seen == VISIT_TOO_MANY;
    switch (opcode_of(value)) {
    case LLVMBitCast:
    case LLVMPtrToInt:
    case LLVMIntToPtr:
    case LLVMTrunc:
    case LLVMZExt:
    case LLVMSExt:
    case LLVMFreeze:
    case LLVMExtractElement:
        return operands_carry(search, value, 0, 1);
    case LLVMGetElementPtr:
        return !LLVMIsInBounds(value) || operands_carry(search, value, 0, 1);
    case LLVMInsertElement:
    case LLVMShuffleVector:
        return operands_carry(search, value, 0, 2);
    case LLVMSelect:
        return operands_carry(search, value, 1, 3);
    case LLVMPHI:
        return operands_carry(search, value, 0, LLVMGetNumOperands(value));
    case LLVMLoad:
        return !accesses_small_number(search->pass, value);
    case LLVMCall:
        return !is_floating_arithmetic(callee_name(value));
    case LLVMICmp:
    case LLVMFCmp:
    case LLVMSIToFP:
    case LLVMUIToFP:
    case LLVMFPExt:
    case LLVMFPTrunc:
    case LLVMFNeg:
        return false;
    case LLVMFPToSI:
    case LLVMFPToUI:
        return !has_narrow_lanes(search->pass, value);
    default:
        if (!LLVMIsABinaryOperator(value))
            return true;
        if (is_floating(value))
            return false;
        return !has_narrow_lanes(search->pass, value) || narrow_arithmetic_carries(search, value);
    }
}

/* Whether each word of `value` has only 32 bits that matter: too few for an address in the heap. */
static bool is_small(const struct pass *pass, LLVMValueRef value)
{
    if (bytes_of(pass, lane_type(LLVMTypeOf(value))) != WORD_BYTES)
        return false;
    switch (opcode_of(value)) {
    case LLVMZExt:
    case LLVMSExt:
        return bytes_of(pass, lane_type(LLVMTypeOf(LLVMGetOperand(value, 0)))) <= 4;
    case LLVMAnd:
        return constant_operand(value, UINT64_MAX) <= UINT32_MAX;
    case LLVMLShr:
        return constant_operand(value, 0) >= 32;
    default:
        return false;
    }
}

bool may_carry_pointer(const struct pass *pass, LLVMValueRef value)
{
    struct search search = {.pass = pass};
    return !is_small(pass, value) && carries(&search, value);
}

static bool is_type(LLVMValueRef type, const char *wanted)
{
    unsigned length;
    const char *name = LLVMGetMDString(LLVMGetOperand(type, 0), &length);
    return name && length == strlen(wanted) && memcmp(name, wanted, length) == 0;
}

bool accesses_small_number(const struct pass *pass, LLVMValueRef access)
{
    LLVMValueRef tag = access_tag(pass, access);
    if (!tag)
        return false;
    LLVMValueRef value = LLVMIsAStoreInst(access) ? LLVMGetOperand(access, 0) : access;
    LLVMValueRef container = LLVMGetOperand(tag, 0), type = LLVMGetOperand(tag, 1);
    /* A widened access may carry the tag of just one of its parts. */
    if (!has_narrow_lanes(pass, value))
        return false;
    /* A char may alias anything, but not when it is a named field of a struct. */
    if (is_type(type, "omnipotent char"))
        return container != type && !is_vector(LLVMTypeOf(value));
    return is_type(type, "int") || is_type(type, "short") || is_type(type, "float") ||
           is_type(type, "_Bool");
}

LLVMValueRef whole_of(const struct pass *pass, LLVMValueRef piece)
{
    LLVMValueRef whole = piece;
    while (opcode_of(whole) == LLVMTrunc || opcode_of(whole) == LLVMLShr)
        whole = LLVMGetOperand(whole, 0);
    return whole != piece && LLVMTypeOf(whole) == pass->word ? whole : NULL;
}
