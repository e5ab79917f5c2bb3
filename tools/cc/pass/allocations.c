/* Inlines GC_malloc and GC_malloc_atomic of a constant size, and gives each struct blocks of its
 * own. Which struct an object is taken for changes only its place and its name: every word of it is
 * still scanned. */
#include "allocations.h"

#include "emit.h"

#include <mayfly.h>
#include <stdio.h>
#include <string.h>

enum { LONGEST_NAME = 120 };

/* The struct whose field at the highest offset is used, since a header may be a struct too. */
struct guess {
    LLVMValueRef type;
    uint64_t offset;
};

static void guess_from_access(const struct pass *pass, LLVMValueRef access, struct guess *guess)
{
    LLVMValueRef tag = access_tag(pass, access);
    if (!tag || LLVMGetOperand(tag, 0) == LLVMGetOperand(tag, 1))
        return;
    if (!LLVMIsAMDString(LLVMGetOperand(LLVMGetOperand(tag, 0), 0)))
        return; /* -new-struct-path-tbaa */
    uint64_t offset = LLVMConstIntGetZExtValue(LLVMGetOperand(tag, 2));
    if (!guess->type || offset > guess->offset)
        *guess = (struct guess){LLVMGetOperand(tag, 0), offset};
}

static void guess_from_uses(const struct pass *pass, LLVMValueRef address, struct guess *guess)
{
    FOR_EACH_USE(use, address)
    {
        LLVMValueRef user = LLVMGetUser(use);
        if (opcode_of(user) == LLVMGetElementPtr || opcode_of(user) == LLVMBitCast)
            guess_from_uses(pass, user, guess);
        else if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 1) == address)
            guess_from_access(pass, user, guess);
    }
}

/* A struct that only a typedef names is told from others by its fields. */
static uint32_t hash_of_fields(LLVMValueRef type)
{
    uint32_t hash = 0;
    unsigned length;
    const char *name = LLVMGetMDString(LLVMGetOperand(type, 0), &length);
    for (unsigned i = 0; name && i < length; i++)
        hash = hash * 31 + (unsigned char)name[i];
    for (unsigned i = 1; i + 1 < LLVMGetMDNodeNumOperands(type); i += 2)
        hash = hash * 33 + hash_of_fields(LLVMGetOperand(type, i));
    return hash;
}

static void name_struct(LLVMValueRef type, char name[LONGEST_NAME])
{
    unsigned length;
    const char *tag = LLVMGetMDString(LLVMGetOperand(type, 0), &length);
    if (tag && length)
        snprintf(name, LONGEST_NAME, "struct %.*s", (int)length, tag);
    else
        snprintf(name, LONGEST_NAME, "unnamed struct %08x", hash_of_fields(type));
}

static LLVMValueRef add_private(const struct pass *pass, const char *name, LLVMValueRef value)
{
    LLVMValueRef global = LLVMAddGlobal(pass->module, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

static LLVMValueRef add_text(const struct pass *pass, const char *text)
{
    LLVMValueRef global = add_private(
        pass, "mf_cc.name", LLVMConstStringInContext(pass->context, text, strlen(text), false));
    LLVMSetGlobalConstant(global, true);
    return global;
}

/* The module's struct mf_cc_kind_ for what `call` allocates. */
static LLVMValueRef kind_of(const struct pass *pass, LLVMValueRef call, unsigned bytes, bool atomic)
{
    char name[LONGEST_NAME] = "", symbol[2 * LONGEST_NAME];
    struct guess guess = {0};
    if (!atomic)
        guess_from_uses(pass, call, &guess);
    if (guess.type)
        name_struct(guess.type, name);
    snprintf(symbol, sizeof symbol, "mf_cc.%u.%d.%s", bytes, atomic, name);
    for (char *blank; (blank = strchr(symbol, ' '));)
        *blank = '.';
    LLVMValueRef kind = LLVMGetNamedGlobal(pass->module, symbol);
    if (kind)
        return kind;
    LLVMValueRef zero = word_constant(pass, 0);
    LLVMValueRef fields[] = {zero, zero, guess.type ? add_text(pass, name) : zero,
                             word_constant(pass, bytes), word_constant(pass, atomic)};
    return add_private(
        pass, symbol,
        LLVMConstStructInContext(pass->context, fields, sizeof fields / sizeof *fields, false));
}

/* 0 unless it is a constant that has a run even when padded. */
static unsigned small_size_of(LLVMValueRef call)
{
    LLVMValueRef size = LLVMGetOperand(call, 0);
    uint64_t bytes = LLVMIsAConstantInt(size) ? LLVMConstIntGetZExtValue(size) : 0;
    return bytes < MF_INLINE_BYTES_ ? (unsigned)bytes : 0;
}

static void inline_calls(const struct pass *pass, const char *name, bool atomic)
{
    LLVMValueRef function = LLVMGetNamedFunction(pass->module, name);
    if (!function || !LLVMIsDeclaration(function) || LLVMCountParams(function) != 1)
        return;
    for (LLVMUseRef use = LLVMGetFirstUse(function), next; use; use = next) {
        LLVMValueRef call = LLVMGetUser(use);
        next = LLVMGetNextUse(use);
        if (!is_call_of(call, function) || !is_pointer(LLVMTypeOf(call)) || !small_size_of(call))
            continue;
        emit_before(pass, call);
        LLVMValueRef kind = kind_of(pass, call, small_size_of(call), atomic);
        LLVMValueRef object = CALL_GUARD(pass, "mf_cc_malloc_kind_", kind);
        LLVMReplaceAllUsesWith(call, LLVMBuildBitCast(pass->builder, object, LLVMTypeOf(call), ""));
        LLVMInstructionEraseFromParent(call);
    }
}

void inline_allocations(const struct pass *pass)
{
    inline_calls(pass, "GC_malloc", false);
    inline_calls(pass, "GC_malloc_atomic", true);
}
