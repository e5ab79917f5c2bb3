/* Follows addresses: forward from a local, to see whether it escapes, and back from a store. */
#include "places.h"

#include <string.h>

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

static bool address_escapes(LLVMValueRef address, struct visited *merges);

static bool use_escapes(LLVMValueRef user, LLVMValueRef address, struct visited *merges)
{
    switch (opcode_of(user)) {
    case LLVMLoad:
    case LLVMICmp:
        return false;
    case LLVMStore:
        return LLVMGetOperand(user, 0) == address;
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
    LLVMValueRef mark =
        LLVMMetadataAsValue(pass->context, LLVMMDNodeInContext2(pass->context, NULL, 0));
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

static bool is_in_runs(LLVMValueRef address, int steps);

/* Unoptimised code keeps its variables in memory. */
static bool holds_run(LLVMValueRef local, int steps)
{
    FOR_EACH_USE(use, local)
    {
        if (LLVMIsAStoreInst(LLVMGetUser(use)))
            return is_in_runs(LLVMGetOperand(LLVMGetUser(use), 0), steps);
    }
    return false;
}

/* Whether `address` comes from the thread's table of runs. The objects themselves do not: the
 * cursor is read with a volatile load. */
static bool is_in_runs(LLVMValueRef address, int steps)
{
    if (LLVMIsAGlobalVariable(address))
        return strcmp(name_of(address), "mf_this_thread_") == 0;
    if (steps-- == 0)
        return false;
    switch (opcode_of(address)) {
    case LLVMAlloca:
        return holds_run(address, steps);
    case LLVMLoad:
        return !LLVMGetVolatile(address) && is_in_runs(LLVMGetOperand(address, 0), steps);
    case LLVMCall:
        return starts_with(callee_name(address), "llvm.threadlocal.address") &&
               is_in_runs(LLVMGetOperand(address, 0), steps);
    case LLVMAdd:
        return is_in_runs(LLVMGetOperand(address, 0), steps) ||
               is_in_runs(LLVMGetOperand(address, 1), steps);
    case LLVMPHI:
    case LLVMGetElementPtr:
    case LLVMBitCast:
    case LLVMPtrToInt:
    case LLVMIntToPtr:
        return is_in_runs(LLVMGetOperand(address, 0), steps);
    default:
        return false;
    }
}

bool bumps_cursor(LLVMValueRef store)
{
    enum { LONGEST_PATH = 12 };
    return LLVMGetVolatile(store) && is_in_runs(LLVMGetOperand(store, 1), LONGEST_PATH);
}
