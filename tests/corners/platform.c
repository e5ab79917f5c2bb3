/* States of the C library and the scheduler that last only a moment, each held open by hand. */
#include "os/memory.h"
#include "support/asleep.h"
#include "threads/interpose.h"
#include "threads/thread.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <unistd.h>

TestSuite(platform, .timeout = 120);

Test(platform, a_call_that_the_c_library_lacks_fails)
{
    struct original original = {.name = "epoll_pwait_of_the_future"};
    cr_assert(original_function(&original)(0, 0, 0, 0, 0, 0) == -1 && errno == ENOSYS);
}

#ifdef __x86_64__
static _Atomic uint64_t inherited = UINT64_MAX;

static void *read_vector_registers(void *unused)
{
    uint64_t common, wide = 0;
    __asm__ volatile("movq %%xmm15, %0" : "=r"(common));
    if (__builtin_cpu_supports("avx512vl"))
        __asm__ volatile("vmovq %%xmm31, %0" : "=r"(wide));
    inherited = common | wide;
    return unused;
}

/* A handshake that met the thread as it starts would keep what they point to. */
Test(platform, a_thread_of_the_collector_inherits_no_vector_registers)
{
    __asm__ volatile("movq %0, %%xmm15" : : "r"(UINT64_C(1)) : "xmm15");
    if (__builtin_cpu_supports("avx512vl"))
        __asm__ volatile("vmovq %0, %%xmm31" : : "r"(UINT64_C(2)));
    cr_assert(os_spawn(read_vector_registers, NULL, MIB));
    while (inherited == UINT64_MAX)
        usleep(100);
    cr_assert_eq(inherited, 0, "%d", (int)inherited);
}

static void skip_range(const char *start, const char *end, void *context)
{
    (void)start, (void)end, (void)context;
}

/* The second word of a thread's descriptor points to its vector of thread-locals. */
static bool scans_with_vector(void *vector)
{
    void *volatile *field = (void **)pthread_self() + 1;
    void *real = *field;
    *field = vector ? vector : real;
    bool scanned = os_thread_visit_locals(os_thread_self(), true, skip_range, NULL);
    *field = real;
    return scanned;
}

Test(platform, a_vector_of_thread_locals_that_was_freed_is_not_followed)
{
    size_t *reused = os_map(os_page_bytes());
    for (size_t i = 0; i < 64; i++)
        reused[i] = 16;
    cr_assert(scans_with_vector(NULL));
    cr_assert_not(scans_with_vector(reused + 2));
    os_unmap(reused, os_page_bytes());
    cr_assert_not(scans_with_vector(reused + 2));
}
#endif

static struct thread *_Atomic parker;
static _Atomic int parker_id;

static void *park_while_a_signal_is_being_sent(void *unused)
{
    parker_id = gettid();
    this_thread.state = THREAD_SIGNALLING;
    parker = &this_thread;
    usleep(1);
    return unused;
}

/* Yielding would not let the sender run, if the waiter had a real-time priority. */
Test(platform, a_thread_that_waits_for_the_sender_of_a_signal_sleeps)
{
    pthread_t thread;
    cr_assert_eq(pthread_create(&thread, NULL, park_while_a_signal_is_being_sent, NULL), 0);
    while (!parker || !is_asleep(parker_id))
        usleep(100);
    cr_assert_eq(parker->state, THREAD_SIGNALLING);
    parker->state = THREAD_RUNNING;
    pthread_join(thread, NULL);
}
