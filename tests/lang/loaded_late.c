/* A caller with no header, which loads Mayfly by dlopen. Mayfly then hears nothing of its fiber,
 * but must still keep what that holds while it runs, and what the thread's own stack holds. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>

enum { STACK_BYTES = 128 * 1024, HELD = 64 };

static void *(*mf_alloc)(size_t);
static void *(*mf_base)(const void *);
static void (*mf_collect)(void);
static int lost;

static void hold_during(void (*run)(void))
{
    void *volatile held[HELD];
    for (int i = 0; i < HELD; i++)
        held[i] = mf_alloc(48);
    run();
    for (int i = 0; i < HELD; i++)
        lost += mf_base(held[i]) != held[i];
}

static void on_fiber(void)
{
    hold_during(mf_collect);
}

static void run_fiber(void)
{
    static ucontext_t thread, fiber;
    getcontext(&fiber);
    fiber.uc_stack = (stack_t){.ss_sp = malloc(STACK_BYTES), .ss_size = STACK_BYTES};
    fiber.uc_link = &thread;
    makecontext(&fiber, on_fiber, 0);
    swapcontext(&thread, &fiber);
}

int main(int count, char **arguments)
{
    void *library = count == 2 ? dlopen(arguments[1], RTLD_NOW) : NULL;
    if (!library)
        return fprintf(stderr, "usage: loaded_late LIBRARY\n"), 2;
    *(void **)&mf_alloc = dlsym(library, "mf_alloc");
    *(void **)&mf_base = dlsym(library, "mf_base");
    *(void **)&mf_collect = dlsym(library, "mf_collect");
    hold_during(run_fiber);
    printf("%d objects were lost\n", lost);
    return lost != 0;
}
