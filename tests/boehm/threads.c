/* Threads, and coroutines. */
#include "cases.h"

#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

static void *twice(void *text)
{
    collect(1);
    size_t length = strlen(text);
    char *both = GC_MALLOC_ATOMIC(2 * length + 1);
    snprintf(both, 2 * length + 1, "%s%s", (char *)text, (char *)text);
    return both;
}

static void *active_again(void *text)
{
    return GC_call_with_gc_active(twice, text);
}

static void *registered_thread(void *text)
{
    struct GC_stack_base base;
    CHECK(GC_get_stack_base(&base) == GC_SUCCESS && (char *)base.mem_base > (char *)&base);
    int outcome = GC_register_my_thread(&base);
    CHECK(outcome == GC_SUCCESS || outcome == GC_DUPLICATE);
    CHECK(GC_register_my_thread(&base) == GC_DUPLICATE && GC_thread_is_registered());
    return GC_do_blocking(active_again, text);
}

CASE(threads)
{
    pthread_t thread;
    void **result = GC_NEW(void *);
    GC_allow_register_threads();
    CHECK(GC_pthread_create(&thread, NULL, registered_thread, GC_STRDUP("ab")) == 0);
    CHECK(GC_pthread_join(thread, result) == 0);
    collect(2);
    CHECK(strcmp(*result, "abab") == 0);
}

static atomic_long turns;
static atomic_bool is_over;

static void *keep_busy(void *unused)
{
    for (; !is_over; turns++)
        churn(1000);
    return unused;
}

static void check_no_turns(void)
{
    long before = turns;
    usleep(5000);
    CHECK(turns == before);
}

CASE(suspending)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, keep_busy, NULL) == 0);
    for (int i = 0; i < 3; i++) {
        for (long before = turns; turns == before;)
            usleep(100);
        GC_suspend_thread(thread);
        CHECK(GC_is_thread_suspended(thread));
        check_no_turns();
        collect(1);
        GC_resume_thread(thread);
        GC_stop_world_external();
        check_no_turns();
        GC_start_world_external();
    }
    is_over = true;
    CHECK(pthread_join(thread, NULL) == 0);
}

static void *keep_collecting(void *unused)
{
    while (!is_over)
        collect(1);
    return unused;
}

/* The table makes a collection long enough to be caught in the middle. */
CASE(disabling_strands_no_thread_that_collects)
{
    void *table = GC_MALLOC(16 * MIB);
    for (int i = 0; i < 5; i++) {
        pthread_t thread;
        is_over = false;
        CHECK(pthread_create(&thread, NULL, keep_collecting, NULL) == 0);
        for (GC_word before = GC_get_gc_no(); GC_get_gc_no() < before + 2;)
            continue;
        usleep(i * 500);
        GC_disable();
        is_over = true;
        CHECK(pthread_join(thread, NULL) == 0);
        GC_enable();
    }
    GC_reachable_here(table);
}

static void *count_collections_under_lock(void *unused)
{
    GC_word before = GC_get_gc_no();
    usleep(20000);
    CHECK(GC_get_gc_no() == before);
    return unused;
}

CASE(the_lock_holds_collections_off)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, keep_busy, NULL) == 0);
    for (GC_word before = GC_get_gc_no(); GC_get_gc_no() < before + 2;)
        usleep(100);
    GC_call_with_alloc_lock(count_collections_under_lock, NULL);
    is_over = true;
    CHECK(pthread_join(thread, NULL) == 0);
}

enum { STACK_BYTES = 256 * 1024 };

static struct coroutine {
    ucontext_t self, caller;
    char *stack;
} * running;

static void start(struct coroutine *coroutine, char *stack, size_t bytes, void (*body)(void))
{
    getcontext(&coroutine->self);
    coroutine->self.uc_stack = (stack_t){.ss_sp = coroutine->stack = stack, .ss_size = bytes};
    makecontext(&coroutine->self, body, 0);
    running = coroutine;
    swapcontext(&coroutine->caller, &coroutine->self);
    running = NULL;
}

static void yield(void)
{
    swapcontext(&running->self, &running->caller);
}

static void hold_and_yield(void)
{
    void *volatile held = running;
    yield();
    (void)held;
}

static void abandon_many(void *(*allocate)(size_t))
{
    for (int i = 0; i < 300; i++)
        start(GC_NEW(struct coroutine), allocate(STACK_BYTES), STACK_BYTES, hold_and_yield);
    collect(2);
    CHECK(GC_get_heap_size() - GC_get_free_bytes() < 50 * STACK_BYTES);
}

CASE(abandoned_coroutines_die)
{
    abandon_many(GC_malloc);
    abandon_many(GC_malloc_atomic);
}

#ifdef MAYFLY_OWN_GC_H /* Boehm scans no atomic stack */
static int resumed;

static void check_after_yield(void)
{
    int *volatile held = GC_MALLOC(40);
    *held = 7;
    yield();
    CHECK(GC_base(held) && *held == 7);
    resumed++;
    yield();
}

static void resume(void *coroutine, void *unused)
{
    (void)unused;
    running = coroutine;
    swapcontext(&running->caller, &running->self);
}

CASE(a_finalizer_resumes_a_coroutine)
{
    GC_set_finalize_on_demand(true);
    for (int i = 0; i < 20; i++) {
        struct coroutine *coroutine = GC_NEW(struct coroutine);
        start(coroutine, GC_MALLOC_ATOMIC(STACK_BYTES), STACK_BYTES, check_after_yield);
        GC_REGISTER_FINALIZER_NO_ORDER(coroutine, resume, NULL, NULL, NULL);
    }
    collect(1);
    churn(MIB);
    GC_invoke_finalizers();
    CHECK(resumed > 10);
}
#endif

static int owners_finalized;

static void count_owner(void *coroutine, void *unused)
{
    (void)coroutine, (void)unused;
    owners_finalized++;
}

static void yield_holding_owner(void)
{
    struct coroutine *volatile own = running;
    yield();
    GC_reachable_here(own);
}

CASE(an_atomic_stack_does_not_hold_up_its_owners_finalizer)
{
    for (int i = 0; i < 20; i++) {
        struct coroutine *coroutine = GC_NEW(struct coroutine);
        start(coroutine, GC_MALLOC_ATOMIC(STACK_BYTES), STACK_BYTES, yield_holding_owner);
        memset(&coroutine->caller, 0, sizeof coroutine->caller);
        GC_REGISTER_FINALIZER_IGNORE_SELF(coroutine, count_owner, NULL, NULL, NULL);
    }
    collect(3);
    CHECK(owners_finalized > 10);
}

CASE(unmapped_coroutines_do_no_harm)
{
    static struct coroutine coroutine;
    char *stack =
        mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    start(&coroutine, stack, STACK_BYTES, hold_and_yield);
    CHECK(mprotect(stack, STACK_BYTES, PROT_NONE) == 0);
    collect(1);
    CHECK(munmap(stack, STACK_BYTES) == 0);
    collect(1);
}

static void *set_bottom(void *bottom)
{
    GC_set_stackbottom(NULL, &(struct GC_stack_base){bottom});
    return NULL;
}

APART void collect_deeper(int frames)
{
    volatile char filler[20000];
    filler[0] = 0;
    frames ? collect_deeper(frames - 1) : collect(2);
    (void)filler[0];
}

static void hold_a_crowd(void)
{
    void *volatile held[CROWD];
    for (int i = 0; i < CROWD; i++)
        held[i] = counted(GC_MALLOC(8));
    collect_deeper(30);
    CHECK(finalized == 0 && held[0]);
    yield();
}

/* The C library's own calls, so that the collector hears of the switch only from the program. */
CASE(a_told_stack_bottom)
{
    void *libc = dlopen("libc.so.6", RTLD_LAZY);
    void (*make)(ucontext_t *, void (*)(void), int, ...);
    int (*swap)(ucontext_t *, ucontext_t *);
    *(void **)&make = dlsym(libc, "makecontext");
    *(void **)&swap = dlsym(libc, "swapcontext");
    static struct coroutine coroutine;
    struct GC_stack_base own;
    CHECK(GC_get_my_stackbottom(&own) && (char *)own.mem_base > (char *)&libc);
    getcontext(&coroutine.self);
    coroutine.self.uc_stack = (stack_t){.ss_sp = malloc(2 * MIB), .ss_size = 2 * MIB};
    make(&coroutine.self, hold_a_crowd, 0);
    running = &coroutine;
    GC_call_with_alloc_lock(set_bottom, (char *)coroutine.self.uc_stack.ss_sp + 2 * MIB);
    swap(&coroutine.caller, &coroutine.self);
    GC_call_with_alloc_lock(set_bottom, own.mem_base);
}
