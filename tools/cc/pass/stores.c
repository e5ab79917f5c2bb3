/* Puts barriers on stores, atomics, block copies and the stores of vector units.
 *
 * A whole word is guarded just before it is stored, as mf_store does. A store of part of a word may
 * complete a pointer, so the word is read back and guarded just after; until then the source of the
 * copy keeps the object alive. */
#include "stores.h"

#include "../fail.h"
#include "emit.h"
#include "places.h"
#include "values.h"

#include <string.h>

enum { LONGEST_INLINE_COPY = 6 * WORD_BYTES };

static void guard_store(const struct pass *pass, LLVMValueRef store);

/* `writer` stores `value` at `address`. */
static void guard_write(const struct pass *pass, LLVMValueRef writer, LLVMValueRef address,
                        LLVMValueRef value)
{
    if (needs_no_barrier(pass, address) || !may_carry_pointer(pass, value))
        return;
    if (LLVMGetTypeKind(LLVMTypeOf(value)) == LLVMScalableVectorTypeKind)
        fail("cannot put barriers on scalable vectors; compile without SVE");
    uint64_t bytes = bytes_of(pass, LLVMTypeOf(value));
    unsigned alignment = LLVMGetAlignment(writer);
    /* The code generator neither merges, splits nor moves a volatile access. */
    LLVMSetVolatile(writer, true);
    emit_before(pass, writer);
    guard_words(pass, address, value);
    if (bytes % WORD_BYTES == 0 && alignment >= WORD_BYTES)
        return;
    emit_after(pass, writer);
    guard_pieces(pass, address, bytes, alignment);
    LLVMValueRef whole = whole_of(pass, value);
    if (whole)
        CALL_GUARD(pass, "mf_cc_keep_alive_", whole);
}

static unsigned alignment_at(unsigned alignment, uint64_t offset)
{
    uint64_t both = alignment | offset;
    return both & -both;
}

/* Stores `part` at an offset from `address`, just before `place`. */
static void store_part(const struct pass *pass, LLVMValueRef place, LLVMValueRef part,
                       LLVMValueRef address, uint64_t offset, unsigned alignment)
{
    emit_before(pass, place);
    address = address_at(pass, address, offset, LLVMTypeOf(part));
    LLVMValueRef store = LLVMBuildStore(pass->builder, part, address);
    LLVMSetAlignment(store, alignment_at(alignment, offset));
    LLVMSetVolatile(store, LLVMIsAStoreInst(place) && LLVMGetVolatile(place));
    guard_store(pass, store);
}

static void split_aggregate(const struct pass *pass, LLVMValueRef store)
{
    LLVMValueRef value = LLVMGetOperand(store, 0);
    LLVMTypeRef type = LLVMTypeOf(value);
    bool is_struct = LLVMGetTypeKind(type) == LLVMStructTypeKind;
    unsigned count = is_struct ? LLVMCountStructElementTypes(type) : LLVMGetArrayLength(type);
    for (unsigned i = 0; i < count; i++) {
        uint64_t offset = is_struct ? LLVMOffsetOfElement(pass->data, type, i)
                                    : i * LLVMABISizeOfType(pass->data, LLVMGetElementType(type));
        emit_before(pass, store);
        store_part(pass, store, LLVMBuildExtractValue(pass->builder, value, i, ""),
                   LLVMGetOperand(store, 1), offset, LLVMGetAlignment(store));
    }
    LLVMInstructionEraseFromParent(store);
}

static void guard_store(const struct pass *pass, LLVMValueRef store)
{
    LLVMValueRef value = LLVMGetOperand(store, 0);
    LLVMTypeKind kind = LLVMGetTypeKind(LLVMTypeOf(value));
    if (kind == LLVMStructTypeKind || kind == LLVMArrayTypeKind)
        split_aggregate(pass, store);
    else if (!accesses_small_number(pass, store))
        guard_write(pass, store, LLVMGetOperand(store, 1), value);
}

/* With a constant operand, an update leaves a pointer in the object that it pointed into. With any
 * other, both the operand (added to zero, say) and the result may be new pointers. */
static void guard_update(const struct pass *pass, LLVMValueRef update)
{
    LLVMValueRef address = LLVMGetOperand(update, 0), operand = LLVMGetOperand(update, 1);
    if (LLVMGetAtomicRMWBinOp(update) == LLVMAtomicRMWBinOpXchg) {
        guard_write(pass, update, address, operand);
    } else if (!LLVMIsConstant(operand) && !has_narrow_lanes(pass, operand)) {
        guard_write(pass, update, address, operand);
        emit_after(pass, update);
        CALL_GUARD(pass, "mf_cc_wrote_", address,
                   word_constant(pass, bytes_of(pass, LLVMTypeOf(operand))));
    }
}

static unsigned argument_alignment(LLVMValueRef call, unsigned index)
{
    LLVMAttributeRef align = LLVMGetCallSiteEnumAttribute(call, index + 1, attribute_kind("align"));
    return align ? LLVMGetEnumAttributeValue(align) : 1;
}

/* All loads come first, since the ranges may overlap. */
static void copy_by_words(const struct pass *pass, LLVMValueRef copy, unsigned count)
{
    LLVMValueRef words[LONGEST_INLINE_COPY / WORD_BYTES];
    for (unsigned i = 0; i < count; i++) {
        LLVMValueRef from = address_at(pass, LLVMGetOperand(copy, 1), i * WORD_BYTES, pass->word);
        words[i] = LLVMBuildLoad2(pass->builder, pass->word, from, "");
        LLVMSetAlignment(words[i], alignment_at(argument_alignment(copy, 1), i * WORD_BYTES));
        LLVMSetVolatile(words[i], !LLVMIsNull(LLVMGetOperand(copy, 3)));
    }
    for (unsigned i = 0; i < count; i++)
        store_part(pass, copy, words[i], LLVMGetOperand(copy, 0), i * WORD_BYTES, WORD_BYTES);
}

static void copy_by_call(const struct pass *pass, LLVMValueRef copy)
{
    CALL_GUARD(pass, "mf_cc_copy_", LLVMGetOperand(copy, 0), LLVMGetOperand(copy, 1),
               LLVMGetOperand(copy, 2));
}

static void guard_copy(const struct pass *pass, LLVMValueRef copy)
{
    if (needs_no_barrier(pass, LLVMGetOperand(copy, 0)) ||
        is_constant_data(pass, LLVMGetOperand(copy, 1)))
        return;
    LLVMValueRef size = LLVMGetOperand(copy, 2);
    uint64_t bytes = LLVMIsAConstantInt(size) ? LLVMConstIntGetZExtValue(size) : UINT64_MAX;
    emit_before(pass, copy);
    if (pass->inlines && bytes <= LONGEST_INLINE_COPY && bytes % WORD_BYTES == 0 &&
        argument_alignment(copy, 0) >= WORD_BYTES)
        copy_by_words(pass, copy, bytes / WORD_BYTES);
    else
        copy_by_call(pass, copy);
    LLVMInstructionEraseFromParent(copy);
}

static void guard_narrow_lanes(const struct pass *pass, LLVMValueRef store)
{
    LLVMTypeRef type = LLVMTypeOf(LLVMGetOperand(store, 0));
    LLVMValueRef mask = LLVMGetOperand(store, LLVMGetNumArgOperands(store) - 1);
    unsigned lanes = LLVMGetVectorSize(type);
    uint64_t lane_bytes = bytes_of(pass, lane_type(type));
    emit_after(pass, store);
    LLVMTypeRef bits = LLVMIntTypeInContext(pass->context, lanes);
    mask = LLVMBuildBitCast(pass->builder, mask, bits, "");
    for (unsigned first = 0; first < lanes; first += WORD_BITS)
        CALL_GUARD(pass, "mf_cc_wrote_lanes_",
                   address_at(pass, LLVMGetOperand(store, 1), first * lane_bytes, pass->word),
                   word_constant(pass, lane_bytes),
                   LLVMBuildLShr(pass->builder, mask, LLVMConstInt(bits, first, false), ""));
}

/* Masked, scattered and compressed stores, of any processor. Their operands come in many orders, so
 * every vector among them is guarded: a guard on a mask or an index does no harm. */
static void guard_vector_store(const struct pass *pass, LLVMValueRef store)
{
    bool is_masked = starts_with(callee_name(store), "llvm.masked.store.");
    bool is_generic = starts_with(callee_name(store), "llvm.masked.");
    unsigned candidates = is_generic ? 1 : LLVMGetNumArgOperands(store);
    for (unsigned i = 0; i < candidates; i++) {
        LLVMValueRef value = LLVMGetOperand(store, i);
        LLVMTypeRef type = LLVMTypeOf(value);
        if (LLVMGetTypeKind(type) == LLVMScalableVectorTypeKind)
            fail("cannot put barriers on scalable vectors; compile without SVE");
        if (!is_vector(type) || !may_carry_pointer(pass, value))
            continue;
        emit_before(pass, store);
        guard_words(pass, is_masked ? LLVMGetOperand(store, 1) : NULL, value);
        if (is_masked && has_narrow_lanes(pass, value))
            guard_narrow_lanes(pass, store);
    }
}

static bool is_vector_store(const char *intrinsic)
{
    return strstr(intrinsic, "store") || strstr(intrinsic, "scatter") ||
           strstr(intrinsic, "maskmov") || starts_with(intrinsic, "llvm.aarch64.neon.st");
}

static void guard_intrinsic(const struct pass *pass, LLVMValueRef call)
{
    const char *name = callee_name(call);
    if (starts_with(name, "llvm.memcpy.") || starts_with(name, "llvm.memmove."))
        guard_copy(pass, call);
    else if (starts_with(name, "llvm.") && is_vector_store(name))
        guard_vector_store(pass, call);
}

void guard_instruction(const struct pass *pass, LLVMValueRef instruction)
{
    switch (opcode_of(instruction)) {
    case LLVMStore:
        guard_store(pass, instruction);
        break;
    case LLVMAtomicRMW:
        guard_update(pass, instruction);
        break;
    case LLVMAtomicCmpXchg:
        guard_write(pass, instruction, LLVMGetOperand(instruction, 0),
                    LLVMGetOperand(instruction, 2));
        break;
    case LLVMCall:
        guard_intrinsic(pass, instruction);
        break;
    default:
        break;
    }
}

void guard_parameters(const struct pass *pass, LLVMValueRef function)
{
    for (unsigned i = 0; i < LLVMCountParams(function); i++) {
        LLVMAttributeRef copied =
            LLVMGetEnumAttributeAtIndex(function, i + 1, attribute_kind("byval"));
        if (!copied || !escapes(LLVMGetParam(function, i)))
            continue;
        emit_before(pass, LLVMGetFirstInstruction(LLVMGetEntryBasicBlock(function)));
        CALL_GUARD(pass, "mf_cc_wrote_", LLVMGetParam(function, i),
                   word_constant(pass, bytes_of(pass, LLVMGetTypeAttributeValue(copied))));
    }
}
