/* The compiler's unwinder starts only from its own caller. So it is called from a function whose
 * unwind table names the other stack's innermost call as the one that it will return to. */
#include "os/frames.h"

#include <unwind.h>

#if defined(__x86_64__)
__attribute__((visibility("hidden"))) void unwind_from(_Unwind_Trace_Fn visit, void *context,
                                                       const struct os_call *call);

/* Until the call, the three registers are saved as usual and the table is not read. */
__asm__(".pushsection .text\n"
        ".type unwind_from, @function\n"
        "unwind_from:\n"
        ".cfi_startproc\n"
        "push %rbx\n push %r12\n push %r13\n"
        "mov (%rdx), %rbx\n mov 8(%rdx), %r12\n mov 16(%rdx), %r13\n"
        ".cfi_def_cfa %rbx, 0\n .cfi_register %rip, %r12\n .cfi_register %rbp, %r13\n"
        "call _Unwind_Backtrace@PLT\n"
        "pop %r13\n pop %r12\n pop %rbx\n"
        "ret\n"
        ".cfi_endproc\n"
        ".size unwind_from, . - unwind_from\n"
        ".popsection");
#else
/* A frame record does not tell where its function's stack pointer is. */
static void unwind_from(_Unwind_Trace_Fn visit, void *context, const struct os_call *call)
{
    (void)visit, (void)context, (void)call;
}
#endif

struct search {
    uintptr_t slot, function;
    bool (*only_saves)(uintptr_t code);
    unsigned frames;
    bool found;
};

/* What the unwinder calls the frame's address here is the function's lowest word. */
static _Unwind_Reason_Code meet_frame(struct _Unwind_Context *frame, void *context)
{
    struct search *search = context;
    int interrupted;
    uintptr_t code = _Unwind_GetIPInfo(frame, &interrupted);
    /* The first frame is that of unwind_from, on this stack. */
    search->found = ++search->frames > 2 && _Unwind_GetCFA(frame) > search->slot && !interrupted &&
                    !search->only_saves(search->function);
    if (search->found)
        return _URC_END_OF_STACK;
    search->function = code + (uintptr_t)interrupted;
    return _URC_NO_REASON;
}

uintptr_t os_function_holding(const void *slot, struct os_call innermost,
                              bool (*only_saves)(uintptr_t code))
{
    struct search search = {(uintptr_t)slot, .only_saves = only_saves};
    unwind_from(meet_frame, &search, &innermost);
    return search.found ? search.function : 0;
}
