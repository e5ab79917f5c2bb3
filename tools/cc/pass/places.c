/* Follows addresses: forward from a local, to see whether it escapes, and back from a store. */
#include "places.h"

#include <mayfly.h>

static const char private_mark[] = "mayfly.private";

static bool only_touches_memory(const char *callee)
{
    static const char *const prefixes[] = {"llvm.lifetime.", "llvm.memcpy.", "llvm.memmove.",
                                           "llvm.memset.", "llvm.va_"};
    for (size_t i = 0; i < sizeof prefixes / sizeof *prefixes; i++)
        if (starts_with(callee, prefixes[i]))
            return true;
    return false;
}

/* Unoptimised code keeps its variables in memory. If `place` is a variable that is assigned once
 * and otherwise only read, this is its value; otherwise NULL. */
static LLVMValueRef sole_value(LLVMValueRef place)
{
    enum { MOST_USES = 64 };
    LLVMValueRef value = NULL;
    int uses = 0;
    if (!LLVMIsAAllocaInst(place))
        return NULL;
    FOR_EACH_USE(use, place)
    {
        LLVMValueRef user = LLVMGetUser(use);
        if (++uses > MOST_USES)
            return NULL;
        if (LLVMIsALoadInst(user))
            continue;
        if (value || !LLVMIsAStoreInst(user) || LLVMGetOperand(user, 0) == place)
            return NULL;
        value = LLVMGetOperand(user, 0);
    }
    return value;
}

static bool address_escapes(LLVMValueRef address, struct visited *merges);

static bool escapes_from_variable(LLVMValueRef variable, struct visited *merges)
{
    if (!sole_value(variable) || visit(merges, variable) != VISIT_FIRST)
        return true;
    FOR_EACH_USE(use, variable)
    {
        if (LLVMIsALoadInst(LLVMGetUser(use)) && address_escapes(LLVMGetUser(use), merges))
            return true;
    }
    return false;
}

static bool use_escapes(LLVMValueRef user, LLVMValueRef address, struct visited *merges)
{
    switch (opcode_of(user)) {
    case LLVMLoad:
    case LLVMICmp:
        return false;
    case LLVMStore:
        return LLVMGetOperand(user, 0) == address &&
               escapes_from_variable(LLVMGetOperand(user, 1), merges);
    case LLVMGetElementPtr:
    case LLVMBitCast:
        return address_escapes(user, merges);
    case LLVMPHI:
    case LLVMSelect: {
        enum visit seen = visit(merges, user);
        return seen == VISIT_FIRST ? address_escapes(user, merges) : seen == VISIT_TOO_MANY;
    }
    default:
        return !only_touches_memory(callee_name(user));
    }
}

static bool address_escapes(LLVMValueRef address, struct visited *merges)
{
    FOR_EACH_USE(use, address)
    {
        if (use_escapes(LLVMGetUser(use), address, merges))
            return true;
    }
    return false;
}

bool escapes(LLVMValueRef local)
{
    struct visited merges = {0};
    return address_escapes(local, &merges);
}

void mark_private_locals(const struct pass *pass, LLVMValueRef function)
{
    LLVMValueRef mark = empty_mark(pass);
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block))
        for (LLVMValueRef at = LLVMGetFirstInstruction(block); at; at = LLVMGetNextInstruction(at))
            if (LLVMIsAAllocaInst(at))
                LLVMSetMetadata(at, metadata_kind(pass, private_mark), escapes(at) ? NULL : mark);
}

struct search {
    const struct pass *pass;
    bool (*accepts)(const struct pass *pass, LLVMValueRef base);
    struct visited merges;
};

/* Whether every object that `address` may lie in is accepted. */
static bool all_bases(struct search *search, LLVMValueRef address)
{
    while (opcode_of(address) == LLVMGetElementPtr || opcode_of(address) == LLVMBitCast)
        address = LLVMGetOperand(address, 0);
    LLVMValueRef held = LLVMIsALoadInst(address) ? sole_value(LLVMGetOperand(address, 0)) : NULL;
    if (held)
        return visit(&search->merges, address) == VISIT_FIRST && all_bases(search, held);
    if (opcode_of(address) != LLVMPHI && opcode_of(address) != LLVMSelect)
        return search->accepts(search->pass, address);
    enum visit seen = visit(&search->merges, address);
    if (seen != VISIT_FIRST)
        return seen == VISIT_AGAIN;
    for (int i = opcode_of(address) == LLVMSelect; i < LLVMGetNumOperands(address); i++)
        if (!all_bases(search, LLVMGetOperand(address, i)))
            return false;
    return true;
}

static bool is_unseen_object(const struct pass *pass, LLVMValueRef base)
{
    if (LLVMIsAAllocaInst(base))
        return LLVMGetMetadata(base, metadata_kind(pass, private_mark));
    return starts_with(callee_name(base), "GC_malloc_atomic") &&
           LLVMIsDeclaration(LLVMGetCalledValue(base));
}

bool needs_no_barrier(const struct pass *pass, LLVMValueRef address)
{
    if (LLVMGetPointerAddressSpace(LLVMTypeOf(address)) == MF_UNGUARDED_SPACE_)
        return true;
    return all_bases(&(struct search){.pass = pass, .accepts = is_unseen_object}, address);
}

static bool is_constant_global(const struct pass *pass, LLVMValueRef base)
{
    (void)pass;
    /* Another file may define as a variable what this one declares const. */
    return LLVMIsAGlobalVariable(base) && LLVMIsGlobalConstant(base) && !LLVMIsDeclaration(base);
}

bool is_constant_data(const struct pass *pass, LLVMValueRef address)
{
    return all_bases(&(struct search){.pass = pass, .accepts = is_constant_global}, address);
}
