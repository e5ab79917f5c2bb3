/* Stands in front of makecontext, swapcontext and setcontext, to learn of their stacks. */
#include "fibers/fiber.h"
#include "os/context.h"
#include "os/memory.h"
#include "threads/interpose.h"

#include <stdarg.h>

enum { MOST_ARGUMENTS = 16 };

/* Lies at the top of a new fiber's stack, where its arguments are roots. */
struct launch {
    void (*function)(void);
    const ucontext_t *link;
    const char *low;
    long arguments[MOST_ARGUMENTS];
    uint64_t mark;
};

static struct mf_stack *stack_of(const ucontext_t *context)
{
    const char *pointer = os_context_stack_pointer(context);
    uint64_t number = context->uc_flags - CONTEXT_HINT;
    struct mf_stack *hinted = number < fibers_count() ? fiber_numbered(number) : NULL;
    return likely(fiber_holds(hinted, pointer)) ? hinted : fiber_find(pointer);
}

static NOINLINE long switch_to(const ucontext_t *to, struct original *original, long a, long b)
{
    SAVE_REGISTERS();
    fiber_current(); /* `to` may be in a thread's own stack that has no record yet */
    fiber_depart(stack_of(to));
    long result = original_function(original)(a, b, 0, 0, 0, 0);
    fiber_arrive();
    return result;
}

INTERPOSE(swapcontext)
{
    (void)c, (void)d, (void)e, (void)f;
    const struct mf_stack *from = fiber_current();
    ((ucontext_t *)a)->uc_flags = from ? CONTEXT_HINT + from->number : 0;
    return switch_to((const ucontext_t *)b, &original_swapcontext, a, b);
}

INTERPOSE(setcontext)
{
    (void)b, (void)c, (void)d, (void)e, (void)f;
    return switch_to((const ucontext_t *)a, &original_setcontext, a, 0);
}

/* The arguments are passed as whole words, as the C library passes them. */
UNSANITIZED static void run_fiber(struct launch *launch)
{
    typedef void function_of_words(long, long, long, long, long, long, long, long, long, long, long,
                                   long, long, long, long, long);
    const long *a = launch->arguments;
    fiber_arrive();
    ((function_of_words *)launch->function)(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8],
                                            a[9], a[10], a[11], a[12], a[13], a[14], a[15]);
    fiber_remove(launch->low);
    if (launch->link)
        switch_to(launch->link, &original_setcontext, (long)launch->link, 0);
}

ORIGINAL(makecontext)

MF_API __attribute__((weak)) void interposed_makecontext(ucontext_t *context,
                                                         void (*function)(void), int count, ...)
    INTERPOSER_NAME(makecontext);

UNSANITIZED void interposed_makecontext(ucontext_t *context, void (*function)(void), int count, ...)
{
    if (count > MOST_ARGUMENTS)
        os_die("makecontext: %d arguments; Mayfly can pass on at most %d", count, MOST_ARGUMENTS);
    stack_t stack = context->uc_stack;
    const char *high = (const char *)stack.ss_sp + stack.ss_size;
    struct launch *launch = (struct launch *)round_down((uintptr_t)high - sizeof *launch, GRANULE);
    /* Copies in this frame keep them alive until the stack is recorded. */
    volatile long held[MOST_ARGUMENTS];
    launch->function = function;
    launch->link = context->uc_link;
    launch->low = stack.ss_sp;
    launch->mark = STACK_TOP_MARK;
    va_list arguments;
    va_start(arguments, count);
    for (int i = 0; i < MOST_ARGUMENTS; i++)
        /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
        launch->arguments[i] = held[i] = i < count ? va_arg(arguments, long) : 0;
    va_end(arguments);

    context->uc_stack.ss_size = (size_t)((char *)launch - (char *)stack.ss_sp);
    void (*original)(void) = (void (*)(void))original_function(&original_makecontext);
    ((void (*)(ucontext_t *, void (*)(void), int, ...))original)(context, (void (*)(void))run_fiber,
                                                                 1, launch);
    context->uc_stack = stack;
    const struct mf_stack *fiber =
        fiber_add(stack.ss_sp, high, (const char *)launch, fiber_should_be_weak(stack.ss_sp));
    if (!fiber)
        os_die("makecontext: no memory to record the stack at %p", stack.ss_sp);
    context->uc_flags = CONTEXT_HINT + fiber->number;
    mf_keep_alive(held);
}
