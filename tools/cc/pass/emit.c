/* Cuts values into words, and chooses the form of guard that suits each. */
#include "emit.h"

#include "../fail.h"

void emit_before(const struct pass *pass, LLVMValueRef instruction)
{
    LLVMPositionBuilderBefore(pass->builder, instruction);
}

void emit_after(const struct pass *pass, LLVMValueRef instruction)
{
    emit_before(pass, instruction);
    LLVMMetadataRef line = LLVMGetCurrentDebugLocation2(pass->builder);
    emit_before(pass, LLVMGetNextInstruction(instruction));
    LLVMSetCurrentDebugLocation2(pass->builder, line);
}

LLVMValueRef word_constant(const struct pass *pass, uint64_t value)
{
    return LLVMConstInt(pass->word, value, false);
}

LLVMValueRef as_word(const struct pass *pass, LLVMValueRef value)
{
    if (is_pointer(LLVMTypeOf(value)))
        return LLVMBuildPtrToInt(pass->builder, value, pass->word, "");
    return LLVMBuildIntCast2(pass->builder, value, pass->word, false, "");
}

LLVMValueRef address_at(const struct pass *pass, LLVMValueRef address, uint64_t offset,
                        LLVMTypeRef type)
{
    LLVMTypeRef byte = LLVMInt8TypeInContext(pass->context);
    unsigned space = LLVMGetPointerAddressSpace(LLVMTypeOf(address));
    LLVMValueRef index = word_constant(pass, offset);
    address = LLVMBuildBitCast(pass->builder, address, LLVMPointerType(byte, space), "");
    if (offset)
        address = LLVMBuildGEP2(pass->builder, byte, address, &index, 1, "");
    return LLVMBuildBitCast(pass->builder, address, LLVMPointerType(type, space), "");
}

LLVMValueRef declare(const struct pass *pass, const char *name, LLVMTypeRef type)
{
    LLVMValueRef function = LLVMGetNamedFunction(pass->module, name);
    if (!function)
        function = LLVMAddFunction(pass->module, name, type);
    return LLVMConstBitCast(function, LLVMPointerType(type, 0));
}

LLVMValueRef call_guard(const struct pass *pass, const char *name, LLVMValueRef *arguments,
                        unsigned count)
{
    LLVMValueRef definition = LLVMGetNamedFunction(pass->guards, name);
    if (!definition || LLVMCountParams(definition) != count)
        fail("guards.bc lacks %s; it is from another version of Mayfly", name);
    LLVMTypeRef type = LLVMGlobalGetValueType(definition);
    for (unsigned i = 0; i < count; i++)
        arguments[i] = as_word(pass, arguments[i]);
    LLVMValueRef call =
        LLVMBuildCall2(pass->builder, type, declare(pass, name, type), arguments, count, "");
    LLVMSetInstructionCallConv(call, LLVMGetFunctionCallConv(definition));
    return call;
}

static LLVMValueRef word_of(const struct pass *pass, LLVMValueRef value, unsigned index)
{
    LLVMBuilderRef builder = pass->builder;
    LLVMTypeRef type = LLVMTypeOf(value);
    uint64_t bits = LLVMSizeOfTypeInBits(pass->data, type);
    if (is_pointer(type))
        return value;
    if (is_vector(type) && bits % WORD_BITS == 0) {
        if (!is_pointer(lane_type(type)))
            value =
                LLVMBuildBitCast(builder, value, LLVMVectorType(pass->word, bits / WORD_BITS), "");
        return LLVMBuildExtractElement(builder, value, word_constant(pass, index), "");
    }
    LLVMTypeRef integer = LLVMIntTypeInContext(pass->context, bits);
    value = LLVMBuildBitCast(builder, value, integer, "");
    if (index)
        value = LLVMBuildLShr(builder, value, LLVMConstInt(integer, index * WORD_BITS, false), "");
    return value;
}

/* One number often fills several fields. A guard with no slot serves them all: it shades the value,
 * which then stays among the thread's roots until its last store. */
static void guard_integer(const struct pass *pass, LLVMValueRef slot, LLVMValueRef word)
{
    enum { FURTHEST_BACK = 48 };
    LLVMValueRef guard = CALL_GUARD(pass, "mf_cc_guard_integer_", slot, word), earlier = guard;
    for (int i = 0; i < FURTHEST_BACK && (earlier = LLVMGetPreviousInstruction(earlier)); i++) {
        if (is_call_of(earlier, LLVMGetCalledValue(guard)) && LLVMGetOperand(earlier, 1) == word) {
            LLVMSetOperand(earlier, 0, word_constant(pass, 0));
            LLVMInstructionEraseFromParent(guard);
            return;
        }
    }
}

static void guard_word(const struct pass *pass, LLVMValueRef slot, LLVMValueRef word, bool is_typed)
{
    if (!pass->inlines)
        CALL_GUARD(pass, "mf_cc_guard_", slot, word);
    else if (is_typed)
        CALL_GUARD(pass, pass->in_loop ? "mf_cc_guard_whole_" : "mf_cc_guard_pointer_", slot, word);
    else
        guard_integer(pass, slot, word);
}

/* The word that fills every lane of a vector, or NULL. */
static LLVMValueRef repeated_word(const struct pass *pass, LLVMValueRef vector)
{
    if (!LLVMIsAShuffleVectorInst(vector) || lane_type(LLVMTypeOf(vector)) != pass->word)
        return NULL;
    for (unsigned i = 0; i < LLVMGetNumMaskElements(vector); i++)
        if (LLVMGetMaskValue(vector, i) != 0)
            return NULL;
    LLVMValueRef first = LLVMGetOperand(vector, 0);
    bool is_set = LLVMIsAInsertElementInst(first) && LLVMIsNull(LLVMGetOperand(first, 2));
    return is_set ? LLVMGetOperand(first, 1) : NULL;
}

void guard_words(const struct pass *pass, LLVMValueRef address, LLVMValueRef value)
{
    unsigned words = LLVMSizeOfTypeInBits(pass->data, LLVMTypeOf(value)) / WORD_BITS;
    LLVMValueRef repeated = repeated_word(pass, value);
    /* A guard must not branch on lanes that are undefined. */
    if (words > 1 && !repeated)
        value = LLVMBuildFreeze(pass->builder, value, "");
    for (unsigned i = 0; i < words; i++) {
        LLVMValueRef slot = address ? address_at(pass, address, i * WORD_BYTES, pass->word)
                                    : word_constant(pass, 0);
        guard_word(pass, slot, repeated ? repeated : word_of(pass, value, i),
                   is_pointer(LLVMTypeOf(value)));
    }
}

void guard_pieces(const struct pass *pass, LLVMValueRef address, uint64_t bytes, unsigned alignment)
{
    /* The guards cannot read memory that a segment register points to. */
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(address)) != 0)
        return;
    if (pass->inlines && pass->in_loop && bytes < WORD_BYTES && bytes <= alignment)
        CALL_GUARD(pass, "mf_cc_wrote_within_word_", address);
    else if (pass->inlines && bytes % WORD_BYTES == 0)
        CALL_GUARD(pass, "mf_cc_wrote_if_misaligned_", address, word_constant(pass, bytes));
    else
        CALL_GUARD(pass, "mf_cc_wrote_", address, word_constant(pass, bytes));
}
