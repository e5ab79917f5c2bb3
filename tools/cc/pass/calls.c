/* The functions of libc and of the compiler's runtime that write pointers.
 *
 * One that moves pointers about is replaced by a version with barriers. One that writes a pointer
 * into an object that it was given is followed by a guard on what it wrote; its arguments keep the
 * object alive until then. A function is known by its name and its number of parameters, since old
 * programs have their own `qsort` or `strsep`. */
#include "calls.h"

#include "../fail.h"
#include "emit.h"
#include "places.h"

#include <fnmatch.h>
#include <grp.h>
#include <llvm/Config/llvm-config.h>
#include <netdb.h>
#include <pwd.h>
#include <setjmp.h>
#include <string.h>
#include <ucontext.h>

enum { MOST_PARAMETERS = 8 };

static const struct replacement {
    const char *pattern;
    unsigned parameters;
    const char *by;
} replacements[] = {
    {"?(__[amt]san_)mem@(cpy|move)", 3, "mf_cc_memmove_"},
    {"__mem@(cpy|move)_chk", 4, "mf_cc_memmove_chk_"},
    {"?(__)mempcpy", 3, "mf_cc_mempcpy_"},
    {"__mempcpy_chk", 4, "mf_cc_mempcpy_chk_"},
    {"bcopy", 3, "mf_cc_bcopy_"},
    {"memccpy", 4, "mf_cc_memccpy_"},
    {"wmem@(cpy|move)", 3, "mf_cc_wmemmove_"},
    {"__wmem@(cpy|move)_chk", 4, "mf_cc_wmemmove_chk_"},
    {"wmempcpy", 3, "mf_cc_wmempcpy_"},
    {"__wmempcpy_chk", 4, "mf_cc_wmempcpy_chk_"},
    {"qsort", 4, "mf_qsort"},
    {"qsort_r", 5, "mf_cc_qsort_r_"},
    {"lsearch", 5, "mf_cc_lsearch_"},
    {"insque", 2, "mf_cc_insque_"},
    {"remque", 1, "mf_cc_remque_"},
    {"pthread_join", 2, "mf_cc_pthread_join_"},
    {"pthread_tryjoin_np", 2, "mf_cc_pthread_tryjoin_np_"},
    {"pthread_timedjoin_np", 3, "mf_cc_pthread_timedjoin_np_"},
    {"getopt", 3, "mf_cc_getopt_"},
    {"getopt_long", 5, "mf_cc_getopt_long_"},
    {"getopt_long_only", 5, "mf_cc_getopt_long_only_"},
};

/* What a function does through one of its parameters. A positive number means that it writes so
 * many bytes there. */
enum effect {
    POINTER = WORD_BYTES,
    RESULT_BYTES = -1, /* writes as many bytes as it returns */
    RESULT_ITEMS = -2, /* likewise, times the argument at the index that is its last but two */
    STORED = -3,       /* the argument is a value that it stores */
    STORED_BYTES = -4, /* it stores what is there; the first argument is the size */
    WRITTEN_BYTES = -5 /* it writes there; the first argument is the size */
};

#define NUMBER_PARSER "?(__isoc23_)@(str|wcs)to@(?(u)@(l|ll|q)|[iu]max)"
#define REAL_PARSER "@(str|wcs)to@(d|ld|f|f32?(x)|f64?(x)|f128)"
#define ATOMIC "@(__atomic_|__tsan_atomic@(64|128)_)"

static const struct writer {
    const char *pattern;
    unsigned parameters;
    int effects[MOST_PARAMETERS];
} writers[] = {
    {NUMBER_PARSER, 3, {[1] = POINTER}},
    {NUMBER_PARSER "_l", 4, {[1] = POINTER}},
    {REAL_PARSER, 2, {[1] = POINTER}},
    {REAL_PARSER "_l", 3, {[1] = POINTER}},
    {"@(?(__)strtok_r|wcstok)", 3, {[2] = POINTER}},
    {"strsep", 2, {POINTER}},
    {"getsubopt", 3, {POINTER, 0, POINTER}},
    {"iconv", 5, {0, POINTER, 0, POINTER}},
    {"@(mbsrtowcs|wcsrtombs)", 4, {[1] = POINTER}},
    {"@(mbsnrtowcs|wcsnrtombs|__mbsrtowcs_chk|__wcsrtombs_chk)", 5, {[1] = POINTER}},
    {"__@(mbsnrtowcs|wcsnrtombs)_chk", 6, {[1] = POINTER}},
    {"getpw@(nam|uid)_r", 5, {0, sizeof(struct passwd), 0, 0, POINTER}},
    {"getgr@(nam|gid)_r", 5, {0, sizeof(struct group), 0, 0, POINTER}},
    {"gethostbyname_r", 6, {0, sizeof(struct hostent), 0, 0, POINTER}},
    {"?(_)setjmp", 1, {sizeof(jmp_buf)}},
    {"?(__)sigsetjmp", 2, {sizeof(jmp_buf)}},
    {"getcontext", 1, {sizeof(ucontext_t)}},
    {"read", 3, {0, RESULT_BYTES}},
    {"@(pread?(64)|recv|__read_chk)", 4, {0, RESULT_BYTES}},
    {"@(__pread?(64)_chk|__recv_chk)", 5, {0, RESULT_BYTES}},
    {"fread?(_unlocked)", 4, {RESULT_ITEMS}},
    {"__fread?(_unlocked)_chk", 5, {RESULT_ITEMS}},
    {"__atomic_load", 4, {0, 0, WRITTEN_BYTES}},
    {"__atomic_store", 4, {0, 0, STORED_BYTES}},
    {"__atomic_exchange", 5, {0, 0, STORED_BYTES, WRITTEN_BYTES}},
    {"__atomic_compare_exchange", 6, {0, 0, WRITTEN_BYTES, STORED_BYTES}},
    /* A value of 16 bytes is passed as one argument or as two. */
    {ATOMIC "@(store|exchange|fetch_*)?(_8|_16)", 3, {0, STORED}},
    {"__atomic_@(store|exchange|fetch_*)_16", 4, {0, STORED, STORED}},
    {"__atomic_compare_exchange_8", 5, {0, POINTER, STORED}},
    {"__atomic_compare_exchange_16", 5, {0, 2 * POINTER, STORED}},
    {"__atomic_compare_exchange_16", 6, {0, 2 * POINTER, STORED, STORED}},
    {ATOMIC "compare_exchange_val", 5, {0, 0, STORED}},
};

/* Whether no call of `callee`, which is a function or a cast of one, has another number. */
static bool is_called_with(LLVMValueRef callee, unsigned arguments)
{
    FOR_EACH_USE(use, callee)
    {
        LLVMValueRef user = LLVMGetUser(use);
        if (LLVMIsAConstantExpr(user) && !is_called_with(user, arguments))
            return false;
        if (LLVMIsACallInst(user) && LLVMGetCalledValue(user) == callee &&
            LLVMGetNumArgOperands(user) != arguments)
            return false;
    }
    return true;
}

static bool lacks_prototype(LLVMValueRef function)
{
    return !LLVMCountParams(function) && LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function));
}

static bool is(LLVMValueRef function, const char *pattern, unsigned parameters)
{
    if (fnmatch(pattern, name_of(function), FNM_EXTMATCH) != 0)
        return false;
    if (lacks_prototype(function))
        return is_called_with(function, parameters);
    return LLVMCountParams(function) == parameters &&
           !LLVMIsFunctionVarArg(LLVMGlobalGetValueType(function));
}

/* No function in the tables takes a floating-point argument, so pointers can stand for them all. */
static LLVMTypeRef prototype_of(const struct pass *pass, LLVMValueRef function, unsigned count)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(function), parameters[MOST_PARAMETERS];
    if (!lacks_prototype(function))
        return type;
    for (unsigned i = 0; i < count; i++)
        parameters[i] = LLVMPointerType(LLVMInt8TypeInContext(pass->context), 0);
    return LLVMFunctionType(LLVMGetReturnType(type), parameters, count, false);
}

/* Other threads may take a value from an atomic at once, so it is guarded before it is stored. */
static void guard_input(const struct pass *pass, LLVMValueRef call, LLVMValueRef argument,
                        int effect)
{
    if (effect == STORED)
        guard_words(pass, NULL, argument);
    else if (effect == STORED_BYTES)
        CALL_GUARD(pass, "mf_cc_guard_all_", argument, LLVMGetOperand(call, 0));
}

static LLVMValueRef bytes_written(const struct pass *pass, LLVMValueRef call, int effect)
{
    if (effect == WRITTEN_BYTES)
        return LLVMGetOperand(call, 0);
    if (effect != RESULT_BYTES && effect != RESULT_ITEMS)
        return effect > 0 ? word_constant(pass, effect) : NULL;
    if (LLVMGetTypeKind(LLVMTypeOf(call)) != LLVMIntegerTypeKind)
        return NULL;
    LLVMValueRef result = LLVMBuildIntCast2(pass->builder, call, pass->word, true, "");
    if (effect == RESULT_BYTES)
        return result;
    LLVMValueRef item = LLVMGetOperand(call, LLVMGetNumArgOperands(call) - 3);
    return LLVMBuildMul(pass->builder, result, as_word(pass, item), "");
}

static void guard_call(const struct pass *pass, LLVMValueRef call, const struct writer *writer)
{
    emit_before(pass, call);
    for (unsigned i = 0; i < writer->parameters; i++)
        guard_input(pass, call, LLVMGetOperand(call, i), writer->effects[i]);
    LLVMSetTailCall(call, false);
    emit_after(pass, call);
    for (unsigned i = 0; i < writer->parameters; i++) {
        LLVMValueRef bytes = bytes_written(pass, call, writer->effects[i]);
        if (bytes && is_pointer(LLVMTypeOf(LLVMGetOperand(call, i))))
            CALL_GUARD(pass, "mf_cc_wrote_", LLVMGetOperand(call, i), bytes);
    }
    for (unsigned i = 0; i < writer->parameters; i++)
        if (is_pointer(LLVMTypeOf(LLVMGetOperand(call, i))))
            CALL_GUARD(pass, "mf_cc_keep_alive_", LLVMGetOperand(call, i));
}

/* A function that stands for `function` wherever its address is taken. It has no body yet. */
static LLVMValueRef add_stand_in(const struct pass *pass, LLVMValueRef function, LLVMTypeRef type)
{
    char name[128];
    snprintf(name, sizeof name, "mf_cc_guarded_%s", name_of(function));
    LLVMValueRef stand_in = LLVMAddFunction(pass->module, name, type);
    LLVMSetLinkage(stand_in, LLVMLinkOnceODRLinkage);
    LLVMSetVisibility(stand_in, LLVMHiddenVisibility);
    LLVMAttributeRef unwinds = LLVMCreateEnumAttribute(pass->context, attribute_kind("uwtable"),
                                                       LLVM_VERSION_MAJOR < 15 ? 0 : 2);
    LLVMAddAttributeAtIndex(stand_in, LLVMAttributeFunctionIndex, unwinds);
    return stand_in;
}

/* Gives `stand_in` a body that calls `function`. */
static void forward(const struct pass *pass, LLVMValueRef stand_in, LLVMValueRef function)
{
    LLVMValueRef arguments[MOST_PARAMETERS];
    LLVMGetParams(stand_in, arguments);
    LLVMPositionBuilderAtEnd(pass->builder,
                             LLVMAppendBasicBlockInContext(pass->context, stand_in, ""));
    LLVMSetCurrentDebugLocation2(pass->builder, NULL);
    LLVMValueRef call = LLVMBuildCall2(pass->builder, LLVMGlobalGetValueType(function), function,
                                       arguments, LLVMCountParams(stand_in), "");
    if (LLVMGetTypeKind(LLVMTypeOf(call)) == LLVMVoidTypeKind)
        LLVMBuildRetVoid(pass->builder);
    else
        LLVMBuildRet(pass->builder, call);
}

static void guard_writer(const struct pass *pass, LLVMValueRef function,
                         const struct writer *writer)
{
    bool returns_twice = LLVMGetEnumAttributeAtIndex(function, LLVMAttributeFunctionIndex,
                                                     attribute_kind("returns_twice"));
    bool only_called = true;
    FOR_EACH_USE(use, function)
    {
        only_called &= is_call_of(LLVMGetUser(use), function);
    }
    if (!only_called && !returns_twice) {
        LLVMValueRef stand_in =
            add_stand_in(pass, function, prototype_of(pass, function, writer->parameters));
        LLVMReplaceAllUsesWith(function, LLVMConstBitCast(stand_in, LLVMTypeOf(function)));
        forward(pass, stand_in, function);
    }
    FOR_EACH_USE(use, function)
    {
        if (is_call_of(LLVMGetUser(use), function))
            guard_call(pass, LLVMGetUser(use), writer);
    }
}

/* Any of the variable arguments may be for a %p. */
static void guard_scanner(const struct pass *pass, LLVMValueRef function)
{
    FOR_EACH_USE(use, function)
    {
        LLVMValueRef call = LLVMGetUser(use);
        if (!is_call_of(call, function))
            continue;
        emit_after(pass, call);
        for (unsigned i = LLVMCountParams(function); i < LLVMGetNumArgOperands(call); i++)
            if (is_pointer(LLVMTypeOf(LLVMGetOperand(call, i))))
                CALL_GUARD(pass, "mf_cc_wrote_", LLVMGetOperand(call, i), word_constant(pass, 1));
    }
}

static void replace(const struct pass *pass, LLVMValueRef function, const char *name)
{
    LLVMValueRef replacement = declare(pass, name, LLVMGlobalGetValueType(function));
    LLVMReplaceAllUsesWith(function, replacement);
    if (strcmp(name, "mf_cc_memmove_") != 0)
        return;
    /* A copy into memory that needs no barrier stays as it was. */
    for (LLVMUseRef use = LLVMGetFirstUse(replacement), next; use; use = next) {
        LLVMValueRef call = LLVMGetUser(use);
        next = LLVMGetNextUse(use);
        if (is_call_of(call, replacement) && needs_no_barrier(pass, LLVMGetOperand(call, 0)))
            LLVMSetOperand(call, LLVMGetNumOperands(call) - 1, function);
    }
}

void guard_uses(const struct pass *pass, LLVMValueRef function)
{
    for (size_t i = 0; i < sizeof replacements / sizeof *replacements; i++)
        if (is(function, replacements[i].pattern, replacements[i].parameters))
            replace(pass, function, replacements[i].by);
    for (size_t i = 0; i < sizeof writers / sizeof *writers; i++)
        if (is(function, writers[i].pattern, writers[i].parameters))
            guard_writer(pass, function, &writers[i]);
    if (fnmatch("?(__isoc@(99|23)_)?([fs])scanf", name_of(function), FNM_EXTMATCH) == 0)
        guard_scanner(pass, function);
}
