/* Reads a module, guards each function, brings in the guards that it uses, and writes it. */
#include "module.h"

#include "../fail.h"
#include "allocations.h"
#include "calls.h"
#include "places.h"
#include "stores.h"

#include <llvm-c/BitWriter.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <llvm-c/Transforms/PassBuilder.h>
#include <string.h>

static LLVMModuleRef read_module(LLVMContextRef context, const char *path)
{
    LLVMMemoryBufferRef buffer;
    LLVMModuleRef module;
    char *error;
    if (LLVMCreateMemoryBufferWithContentsOfFile(path, &buffer, &error) ||
        LLVMParseIRInContext(context, buffer, &module, &error))
        fail("cannot read %s: %s", path, error);
    return module;
}

static void check_target(const struct pass *pass)
{
    const char *wanted = LLVMGetTarget(pass->module), *built = LLVMGetTarget(pass->guards);
    if (strncmp(wanted, built, strcspn(built, "-") + 1) != 0 ||
        LLVMPointerSize(pass->data) != WORD_BYTES)
        fail("cannot compile for %s: this Mayfly was built for %s", wanted, built);
}

/* Loops are taken to be the stretches between a block and a later one that jumps back to it. A mark
 * on a terminator says that its block has been passed. */
static int jumps_back_to(LLVMBasicBlockRef block, unsigned passed)
{
    int count = 0;
    FOR_EACH_USE(use, LLVMBasicBlockAsValue(block))
    {
        count +=
            LLVMIsATerminatorInst(LLVMGetUser(use)) && !LLVMGetMetadata(LLVMGetUser(use), passed);
    }
    return count;
}

static int jumps_back_from(LLVMValueRef terminator, unsigned passed)
{
    int count = 0;
    for (unsigned i = 0; i < LLVMGetNumSuccessors(terminator); i++)
        count +=
            !!LLVMGetMetadata(LLVMGetBasicBlockTerminator(LLVMGetSuccessor(terminator, i)), passed);
    return count;
}

static void guard_function(struct pass pass, LLVMValueRef function)
{
    unsigned passed = metadata_kind(&pass, "mayfly.passed");
    int open_loops = 0;
    mark_private_locals(&pass, function);
    guard_parameters(&pass, function);
    for (LLVMBasicBlockRef block = LLVMGetFirstBasicBlock(function); block;
         block = LLVMGetNextBasicBlock(block)) {
        open_loops += jumps_back_to(block, passed);
        pass.in_loop = open_loops > 0;
        for (LLVMValueRef at = LLVMGetFirstInstruction(block), next; at; at = next) {
            next = LLVMGetNextInstruction(at);
            guard_instruction(&pass, at);
        }
        LLVMSetMetadata(LLVMGetBasicBlockTerminator(block), passed, empty_mark(&pass));
        open_loops -= jumps_back_from(LLVMGetBasicBlockTerminator(block), passed);
    }
}

static bool is_defined_elsewhere(LLVMValueRef function)
{
    return LLVMIsDeclaration(function) ||
           LLVMGetLinkage(function) == LLVMAvailableExternallyLinkage;
}

#define FOR_EACH_FUNCTION(function, module)                                                        \
    for (LLVMValueRef function = LLVMGetFirstFunction(module); function;                           \
         function = LLVMGetNextFunction(function))

static void guard_module(const struct pass *pass)
{
    FOR_EACH_FUNCTION(function, pass->module)
    {
        if (!is_defined_elsewhere(function))
            guard_function(*pass, function);
    }
    FOR_EACH_FUNCTION(function, pass->module)
    {
        if (is_defined_elsewhere(function) && LLVMGetFirstUse(function))
            guard_uses(pass, function);
    }
}

static bool is_guard(LLVMValueRef function)
{
    return !LLVMIsDeclaration(function) && starts_with(name_of(function), "mf_cc_") &&
           LLVMGetVisibility(function) == LLVMDefaultVisibility;
}

static void set_linkage_of_guards(LLVMModuleRef module, LLVMLinkage linkage)
{
    FOR_EACH_FUNCTION(function, module)
    {
        if (is_guard(function))
            LLVMSetLinkage(function, linkage);
    }
}

/* The linker brings in only those link-once functions that the module uses. */
static void link_guards(const struct pass *pass)
{
    LLVMSetTarget(pass->guards, LLVMGetTarget(pass->module));
    LLVMSetModuleDataLayout(pass->guards, pass->data);
    set_linkage_of_guards(pass->guards, LLVMLinkOnceODRLinkage);
    if (LLVMLinkModules2(pass->module, pass->guards))
        fail("cannot link the barriers into the module");
    set_linkage_of_guards(pass->module, LLVMInternalLinkage);
}

static void inline_guards(const struct pass *pass)
{
    LLVMErrorRef error =
        LLVMRunPasses(pass->module, "always-inline", NULL, LLVMCreatePassBuilderOptions());
    if (error)
        fail("cannot inline the barriers: %s", LLVMGetErrorMessage(error));
}

/* It frees nothing: tearing a module down takes longer than the pass. */
void insert_barriers(const char *path, const char *guards, bool inlines, int output)
{
    struct pass pass = {.context = LLVMContextCreate(), .inlines = inlines};
    pass.guards = read_module(pass.context, guards);
    pass.module = read_module(pass.context, path);
    pass.data = LLVMGetModuleDataLayout(pass.module);
    pass.builder = LLVMCreateBuilderInContext(pass.context);
    pass.word = LLVMInt64TypeInContext(pass.context);

    check_target(&pass);
    guard_module(&pass);
    if (pass.inlines)
        inline_allocations(&pass);
    link_guards(&pass);
    inline_guards(&pass);
    if (LLVMWriteBitcodeToFD(pass.module, output, false, false))
        fail("cannot write bitcode");
}
