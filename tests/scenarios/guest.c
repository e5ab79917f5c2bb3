/* Scenarios in which the host keeps pointers, stacks and signals in ways of its own. */
#include "scenario.h"

#include "support/nodes.h"

#include <errno.h>
#include <limits.h>
#include <link.h>
#include <poll.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <threads.h>
#include <ucontext.h>
#include <unistd.h>

#ifdef __GLIBC__
#include <gnu/libc-version.h>
#endif

static atomic_bool ready, done;

static void await(atomic_bool *flag)
{
    while (!*flag)
        rest(0.001);
}

static NOINLINE void replace_arguments(char **last_argument)
{
    *last_argument = new_treasure(1);
    CHECK(putenv(mf_strdup("PATH=in the first environment")) == 0);
}

static NOINLINE void extend_environment(void)
{
    CHECK(putenv(mf_strdup("NEW_NAME=in an array from malloc")) == 0);
}

static void expect_variable(const char *name, const char *value)
{
    collect_hard();
    const char *found = getenv(name);
    CHECK_THAT(found && mf_base(found) && strcmp(found, value) == 0, "%s is lost", name);
}

SCENARIO(arguments_and_environment)
{
    char **last_argument = environ - 2;
    CHECK(getenv("PATH"));
    replace_arguments(last_argument);
    expect_variable("PATH", "in the first environment");
    extend_environment();
    expect_variable("NEW_NAME", "in an array from malloc");
    check_treasure(*last_argument, 1);
}

#ifdef __GLIBC__
static ucontext_t in_main, in_fiber;

static void collect_at_each_turn(void)
{
    for (;;) {
        collect_hard();
        swapcontext(&in_fiber, &in_main);
    }
}

static NOINLINE void descend_and_switch(uintptr_t depth)
{
    volatile char frame[256 * KIB];
    frame[0] = 0;
    void *volatile treasure = new_treasure(depth);
    if (depth)
        descend_and_switch(depth - 1);
    else
        swapcontext(&in_main, &in_fiber);
    check_treasure(treasure, depth + (uintptr_t)frame[0]);
}
#endif

SCENARIO(main_stack_outgrows_its_bounds_between_fibers)
{
    struct rlimit limit;
    CHECK(getrlimit(RLIMIT_STACK, &limit) == 0);
    size_t deep = limit.rlim_cur + 2 * MIB;
    skip_unless(limit.rlim_cur <= 32 * MIB && limit.rlim_max >= 2 * deep && is_linked_first());
    limit.rlim_cur = 2 * deep;
    CHECK(setrlimit(RLIMIT_STACK, &limit) == 0);
#ifdef __GLIBC__
    getcontext(&in_fiber);
    in_fiber.uc_stack = (stack_t){.ss_sp = malloc(MIB), .ss_size = MIB};
    makecontext(&in_fiber, collect_at_each_turn, 0);
    swapcontext(&in_main, &in_fiber);
    descend_and_switch(deep / (256 * KIB));
#else
    skip_unless(false);
#endif
}

static void *hold_and_spin(void *unused)
{
    void *volatile treasure = new_treasure(1);
    ready = true;
    while (!done)
        continue;
    check_treasure(treasure, 1);
    return unused;
}

static void *collect_past_spinner(void *unused)
{
    await(&ready);
    for (int i = 0; i < 3; i++) {
        churn(8 * MIB);
        mf_collect();
    }
    done = true;
    return unused;
}

static void collect_past(void *(*spinner)(void *))
{
    pthread_t thread = start_thread(spinner, NULL);
    collect_past_spinner(NULL);
    join_thread(thread);
}

SCENARIO(smallest_stacks_make_the_first_call)
{
    pthread_attr_t small;
    pthread_attr_init(&small);
    size_t least = (size_t)PTHREAD_STACK_MIN;
    CHECK(pthread_attr_setstacksize(&small, (least > 16 * KIB ? least : 16 * KIB)) == 0);
    pthread_t spinner, collector;
    CHECK(pthread_create(&spinner, &small, hold_and_spin, NULL) == 0);
    CHECK(pthread_create(&collector, &small, collect_past_spinner, NULL) == 0);
    join_thread(spinner);
    join_thread(collector);
}

/* Under it lies a page that cannot be touched. */
static char *guarded(size_t bytes)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *start =
        mmap(NULL, page + bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(start != MAP_FAILED && mprotect(start, page, PROT_NONE) == 0);
    return start + page;
}

/* Returns whether the stack below was left alone. */
static NOINLINE bool spin_without_stack(void)
{
    enum { BELOW = 512, WATCHED = 2048 };
    volatile char *below = (char *)__builtin_frame_address(0) - BELOW - WATCHED;
    for (size_t i = 0; i < WATCHED; i++)
        below[i] = 'x';
    ready = true;
    while (!done)
        continue;
    bool whole = true;
    for (size_t i = 0; i < WATCHED; i++)
        whole &= below[i] == 'x';
    return whole;
}

/* The customary SIGSTKSZ. */
static size_t signal_stack_bytes(void)
{
#ifdef __x86_64__
    return 8 * KIB;
#else
    return 16 * KIB;
#endif
}

/* As Go does, whose stacks have no room for a signal. */
static void *spin_with_signal_stack(void *unused)
{
    size_t bytes = signal_stack_bytes();
    CHECK(sigaltstack(&(stack_t){.ss_sp = guarded(bytes), .ss_size = bytes}, NULL) == 0);
    void *volatile treasure = new_treasure(1);
    CHECK(spin_without_stack());
    check_treasure(treasure, 1);
    return unused;
}

SCENARIO(handshakes_keep_to_a_small_signal_stack)
{
    collect_past(spin_with_signal_stack);
}

static void block_by_the_kernel(uint64_t mask)
{
    CHECK(syscall(SYS_rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask) == 0);
}

#define RESERVED_SIGNALS (UINT64_C(7) << 31)

static void *spin_with_the_signal_blocked(void *unused)
{
    block_by_the_kernel(RESERVED_SIGNALS);
    return hold_and_spin(unused);
}

SCENARIO(thread_that_blocks_the_signal)
{
    collect_past(spin_with_the_signal_blocked);
}

SCENARIO(no_room_in_the_queue_of_signals)
{
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){0, 0}) == 0);
    collect_past(hold_and_spin);
}

static atomic_int silent_id;
static FILE *messages;

static void *stay_silent_until_reported(void *unused)
{
    silent_id = gettid();
    block_by_the_kernel(UINT64_MAX);
    ready = true;
    while (lseek(fileno(messages), 0, SEEK_END) == 0)
        for (double end = seconds() + 0.01; seconds() < end;)
            sched_yield();
    return unused;
}

/* Returns the descriptor that stderr was. */
static int capture_messages(void)
{
    int errors = dup(STDERR_FILENO);
    CHECK((messages = tmpfile()) && dup2(fileno(messages), STDERR_FILENO) >= 0);
    return errors;
}

static void expect_message(int errors, const char *wanted)
{
    char text[256] = "";
    dup2(errors, STDERR_FILENO);
    CHECK(pread(fileno(messages), text, sizeof text - 1, 0) > 0);
    CHECK_THAT(strstr(text, wanted), "it said: %s", text);
}

SCENARIO(thread_that_never_answers_is_named)
{
    skip_unless(is_linked_first()); /* it takes five seconds */
    int errors = capture_messages();
    collect_past(stay_silent_until_reported);
    char wanted[64];
    snprintf(wanted, sizeof wanted, "mayfly: thread %d has taken no signal", silent_id);
    expect_message(errors, wanted);
}

/* What the next scenario executes. */
__attribute__((constructor)) static void unblock_if_told(void)
{
    if (getenv("SCENARIO_UNBLOCKS")) {
        block_by_the_kernel(0);
        _exit(EXIT_SUCCESS);
    }
}

SCENARIO(exec_with_a_handshake_pending)
{
    skip_unless(is_linked_first());
    pid_t child = fork();
    if (!child) {
        start_collecting();
        block_by_the_kernel(RESERVED_SIGNALS);
        for (uint64_t pending = 0; !(pending & RESERVED_SIGNALS);)
            syscall(SYS_rt_sigpending, &pending, sizeof pending);
        setenv("SCENARIO_UNBLOCKS", "1", 1);
        execl("/proc/self/exe", "unblock", (char *)NULL);
    }
    expect_success(child);
}

static int spin_in_clone(void *unused)
{
    for (ready = true; !done;)
        continue;
    return unused != NULL;
}

SCENARIO(thread_from_a_raw_clone_holds_nothing_up)
{
    void *treasure = new_treasure(1);
#ifdef __GLIBC__
    int shared = CLONE_VM | CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    start_collecting();
    CHECK(clone(spin_in_clone, guarded(MIB) + MIB, shared, NULL) > 0);
#else
    (void)spin_in_clone;
    skip_unless(false); /* musl refuses to make one */
#endif
    await(&ready);
    await_cycles(3);
    check_treasure(treasure, 1);
}

static void enter_empty_root(void)
{
    char root[] = "/tmp/mayfly-root-XXXXXX";
    CHECK(mkdtemp(root) && chdir(root) == 0 && rmdir(root) == 0);
    skip_unless(chroot(".") == 0);
}

SCENARIO(threads_in_an_empty_root)
{
#ifdef __GLIBC__
    skip_unless(has_extras());
#endif
    enter_empty_root();
    collect_past(hold_and_spin);
    CHECK(read_stats().full_cycles >= 3);
}

static int hold_unseen(void *treasure)
{
    while (!done)
        continue;
    check_treasure(treasure, 1);
    return 0;
}

SCENARIO(threads_that_cannot_be_listed_lose_nothing)
{
    skip_unless(!has_extras());
    int errors = capture_messages();
    enter_empty_root();
    thrd_t thread;
    CHECK(thrd_create(&thread, hold_unseen, new_treasure(1)) == thrd_success);
    clear_stack();
    mf_collect();
    churn(16 * MIB);
    expect_message(errors, "mayfly: cannot account for every thread");
    CHECK(read_stats().cycles == 0);
    /* The round never ends, so a fork must not wait for it. */
    void *kept = new_treasure(2);
    pid_t child = fork();
    churn(MIB);
    check_treasure(kept, 2);
    if (!child)
        _exit(EXIT_SUCCESS);
    expect_success(child);
    done = true;
    thrd_join(thread, NULL);
}

/* Where the C library's code shows which call it was. */
static bool sleeps_are_finished(void)
{
#if defined(__GLIBC__) && defined(__x86_64__)
    return has_extras() && strverscmp(gnu_get_libc_version(), "2.41") < 0;
#else
    return false;
#endif
}

static void ignore(int number)
{
    (void)number;
}

SCENARIO(sleeps_outlast_cycles_but_not_the_programs_signals)
{
    skip_unless(is_linked_first() || sleeps_are_finished());
    sigset_t alarms;
    sigemptyset(&alarms);
    sigaddset(&alarms, SIGALRM);
    pthread_sigmask(SIG_BLOCK, &alarms, NULL);
    start_collecting();
    pthread_sigmask(SIG_UNBLOCK, &alarms, NULL);
    await_cycles(0);
    double start = seconds();
    CHECK(usleep(100 * 1000) == 0 && poll(NULL, 0, 100) == 0 && seconds() - start >= 0.2);
    CHECK(sigaction(SIGALRM, &(struct sigaction){.sa_handler = ignore}, NULL) == 0);
    struct itimerval often = {{0, 50 * 1000}, {0, 50 * 1000}};
    CHECK(setitimer(ITIMER_REAL, &often, NULL) == 0);
    CHECK(poll(NULL, 0, -1) < 0 && errno == EINTR && sleep(1000) > 0);
    stop_collecting();
}

SCENARIO(idle_host_is_left_asleep)
{
    churn(64 * MIB);
    mf_collect(); /* or a cycle might be under way */
    churn(256 * KIB);
    CHECK(select(0, NULL, NULL, NULL, &(struct timeval){1, 300 * 1000}) == 0);
}

static int find_own_thread_locals(struct dl_phdr_info *module, size_t size, void *bytes)
{
    (void)size;
    for (int i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS && strstr(module->dlpi_name, "libmayfly.so"))
            *(size_t *)bytes = module->dlpi_phdr[i].p_memsz;
    return 0;
}

/* All the libraries that dlopen loads share about 1,600 bytes. */
SCENARIO(static_thread_locals_are_few)
{
    size_t bytes = 0;
    dl_iterate_phdr(find_own_thread_locals, &bytes);
    skip_unless(bytes);
    CHECK_THAT(bytes < 128, "%zu bytes", bytes);
}
