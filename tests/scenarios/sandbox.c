/* Scenarios in which a service confines itself: by filters, limits, namespaces and pinning. */
#include "scenario.h"

#include "support/asleep.h"
#include "support/nodes.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { NOBODY = 65534 };

static void *big_table[MIB];
static atomic_uint finalized;

static size_t status(const char *name)
{
    return read_field("/proc/self/status", name);
}

/* The listed calls meet one verdict, and all others another. */
static void filter_calls(const int *calls, size_t count, unsigned listed, unsigned others)
{
    struct sock_filter code[128] = {BPF_STMT(BPF_LD | BPF_W | BPF_ABS, 0)};
    size_t length = 1;
    for (size_t i = 0; i < count; i++)
        code[length++] =
            (struct sock_filter)BPF_JUMP(BPF_JMP | BPF_JEQ, (unsigned)calls[i], count - i, 0);
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET, others);
    code[length++] = (struct sock_filter)BPF_STMT(BPF_RET, listed);
    struct sock_fprog program = {(unsigned short)length, code};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_TSYNC, &program) == 0);
}

static void refuse_calls(const int *calls, size_t count, unsigned error)
{
    filter_calls(calls, count, SECCOMP_RET_ERRNO | error, SECCOMP_RET_ALLOW);
}

static void count_finalized(void *object, void *unused)
{
    (void)object, (void)unused;
    finalized++;
}

/* Gives work to every kind of background thread. */
static void work_hard(void)
{
    for (size_t i = 0; i < COUNT(big_table) / 16; i++)
        mf_store(&big_table[i], new_treasure(i));
    CHECK(mf_on_finalize(mf_alloc(16), count_finalized, NULL) == 0);
    churn(32 * MIB);
    collect_hard();
    mf_await_finalizers();
    for (size_t i = 0; i < COUNT(big_table) / 16; i++)
        check_treasure(big_table[i], i);
}

/* The list is the manual's. */
SCENARIO(only_the_listed_system_calls_are_needed)
{
    /* clang-format off */
    static const int needed[] = {
        SYS_mmap, SYS_munmap, SYS_mprotect, SYS_madvise, SYS_mremap, SYS_munlock, SYS_msync, SYS_brk,
        SYS_futex, SYS_sched_yield, SYS_clone, SYS_clone3, SYS_set_robust_list, SYS_rseq, SYS_exit,
        SYS_exit_group, SYS_getpid, SYS_gettid, SYS_prctl, SYS_getcpu, SYS_sched_getaffinity,
        SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigpending, SYS_rt_sigreturn,
        SYS_rt_tgsigqueueinfo, SYS_sigaltstack, SYS_clock_gettime, SYS_prlimit64, SYS_sysinfo,
        SYS_getrandom, SYS_openat, SYS_read, SYS_write, SYS_close, SYS_fstat, SYS_newfstatat,
        SYS_getdents64, SYS_lseek, SYS_fcntl, SYS_tgkill, SYS_readlinkat, SYS_restart_syscall,
#ifndef __GLIBC__
        SYS_readv, SYS_membarrier,
#ifdef SYS_open
        SYS_open,
#endif
#endif
    };
    /* clang-format on */
    filter_calls(needed, COUNT(needed), SECCOMP_RET_ALLOW, SECCOMP_RET_KILL_PROCESS);
    work_hard();
}

SCENARIO(filter_that_comes_after_the_start)
{
    static const int optional[] = {SYS_mincore, SYS_sched_setaffinity, SYS_sched_setscheduler};
    churn(8 * MIB);
    /* A running thread may be between its look for a filter and one of these calls. */
    do
        rest(0.1);
    while (!others_are_asleep());
    filter_calls(optional, COUNT(optional), SECCOMP_RET_KILL_PROCESS, SECCOMP_RET_ALLOW);
    work_hard();
}

static NOINLINE void collect_far_down(unsigned depth)
{
    void *volatile frame[8 * KIB] = {new_treasure(depth)};
    if (depth)
        collect_far_down(depth - 1);
    else
        collect_hard();
    check_treasure(frame[0], depth);
}

SCENARIO(refused_calls_lose_nothing)
{
    static const int calls[] = {SYS_msync, SYS_mincore, SYS_madvise, SYS_sched_getaffinity};
    refuse_calls(calls, COUNT(calls), EPERM);
    collect_far_down(16);
    work_hard();
}

static NOINLINE void make_finalizable(size_t count, size_t bytes)
{
    for (size_t i = 0; i < count; i++)
        CHECK(mf_on_finalize(mf_alloc_data(bytes), count_finalized, NULL) == 0);
}

SCENARIO(finalizers_run_when_no_thread_can_be_made)
{
    static const int calls[] = {SYS_clone, SYS_clone3};
    refuse_calls(calls, COUNT(calls), EAGAIN);
    make_finalizable(20000, 8 * KIB);
    CHECK_THAT(finalized > 10000, "%u ran while others were registered", finalized);
    clear_stack();
    mf_collect();
    CHECK_THAT(finalized > 19990, "%u had run after mf_collect", finalized);
}

SCENARIO(a_small_program_has_one_thread)
{
    churn(MIB / 4);
    mf_collect();
    rest(0.1);
    CHECK_THAT(status("Threads") == 1, "%zu threads", status("Threads"));
}

static bool unshares(void)
{
    /* A container's filter may forbid the call itself. */
    return unshare(CLONE_THREAD) == 0 || errno == EPERM;
}

/* This flag needs no privilege, and like CLONE_NEWUSER is refused while there are other threads. */
SCENARIO(background_threads_make_way_for_unshare)
{
    for (int i = 0; i < 2; i++) {
        work_hard();
        CHECK(status("Threads") > 1);
        double start = seconds();
        if (unshares())
            continue;
        /* The call waits half a second for them. If they got no core, they must still leave. */
        CHECK(seconds() - start >= 0.5);
        while (status("Threads") > 1 && seconds() - start < 50)
            rest(0.01);
        CHECK(status("Threads") == 1 && unshares());
    }
}

SCENARIO(locking_memory_leaves_the_reservation_out)
{
    CHECK(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){8 * MIB, 8 * MIB}) == 0 || errno == EPERM);
    CHECK(geteuid() != 0 || setuid(NOBODY) == 0);
    CHECK(mlockall(MCL_FUTURE) == 0);
    work_hard();
    CHECK_THAT(read_stats().limit_bytes > 64 * MIB, "a limit of %zu", read_stats().limit_bytes);
    CHECK_THAT(resident_bytes() < 64 * MIB, "%zu bytes are resident", resident_bytes());
}

SCENARIO(core_files_hold_the_objects_and_not_the_reservation)
{
    uintptr_t object = (uintptr_t)new_treasure(1);
    FILE *maps = fopen("/proc/self/smaps", "r");
    CHECK(maps);
    uintptr_t start = 0, end = 0;
    size_t dumped = 0;
    bool has_object = false;
    for (char line[1024], *rest; fgets(line, sizeof line, maps);) {
        uintptr_t number = strtoull(line, &rest, 16);
        if (*rest == '-') {
            start = number;
            end = strtoull(rest + 1, NULL, 16);
        } else if (strstr(line, "VmFlags:") && !strstr(line, " dd")) {
            dumped += end - start;
            has_object |= object >= start && object < end;
        }
    }
    fclose(maps);
    CHECK(has_object);
    CHECK_THAT(dumped < 256 * MIB, "%zu bytes", dumped);
}

static void pin_to_one_core(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET((size_t)sched_getcpu(), &one);
    CHECK(sched_setaffinity(0, sizeof one, &one) == 0);
}

SCENARIO(workers_follow_the_mask_that_the_program_starts_with)
{
    cpu_set_t mask;
    CHECK(sched_getaffinity(0, sizeof mask, &mask) == 0);
    if (CPU_COUNT(&mask) > 1) {
        pin_to_one_core();
        execl("/proc/self/exe", "scenario", __func__, (char *)NULL);
    }
    CHECK(read_stats().workers == 1);
}

SCENARIO(pinning_main_takes_no_worker_away)
{
    unsigned *unpinned = mmap(NULL, KIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    pid_t child = fork();
    if (!child) {
        *unpinned = read_stats().workers;
        _exit(EXIT_SUCCESS);
    }
    expect_success(child);
    pin_to_one_core();
    CHECK(read_stats().workers == *unpinned);
}

SCENARIO(file_size_limit_ends_only_the_trace)
{
    char path[64], text[4 * KIB + 1] = "";
    int file = memfd_create("trace", 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    CHECK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){4 * KIB, 4 * KIB}) == 0);
    double start = seconds();
    CHECK(mf_init(&(struct mf_options){.trace = path}) == 0);
    for (int i = 0; i < 20; i++)
        mf_collect();
    ssize_t length = read(file, text, sizeof text - 1);
    CHECK(length > 3 && strcmp(text + length - 3, "\n]\n") == 0);
    const char *time = strstr(text, "\"ts\":");
    CHECK(time && strtod(time + strlen("\"ts\":"), NULL) <= (seconds() - start) * 1e6);
}

static atomic_int deafness;

/* It cannot answer a handshake meanwhile. */
static void *sleep_with_all_signals_blocked(void *unused)
{
    uint64_t all = UINT64_MAX;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &all, NULL, sizeof all);
    deafness = 1;
    while (deafness == 1)
        sched_yield();
    for (double end = seconds() + 0.3; seconds() < end;)
        sched_yield();
    return unused;
}

SCENARIO(waiting_is_not_counted_as_collecting)
{
    mf_collect();
    pthread_t thread = start_thread(sleep_with_all_signals_blocked, NULL);
    while (!deafness)
        sched_yield();
    struct timespec before, after;
    uint64_t counted = read_stats().collector_ns;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
    deafness = 2;
    mf_collect();
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after);
    counted = read_stats().collector_ns - counted;
    double used =
        (double)(after.tv_sec - before.tv_sec) * 1e9 + (double)(after.tv_nsec - before.tv_nsec);
    CHECK_THAT(counted > 0 && (double)counted < used + 20e6, "%lu ns of %.0f", counted, used);
    join_thread(thread);
}

static void *scan_unset_words(void *unused)
{
    struct {
        void *treasure;
        char unset[256];
    } local, *object = mf_alloc(sizeof local);
    local.treasure = new_treasure(1);
    mf_copy(object, &local, sizeof local);
    CHECK(mf_on_finalize(object, count_finalized, NULL) == 0);
    collect_hard();
    check_treasure(object->treasure, 1);
    return unused;
}

/* It also runs under Valgrind, which must find no error and no leak. */
SCENARIO(unset_words_are_scanned)
{
    CHECK(mf_init(&(struct mf_options){.heap_limit = 256 * MIB}) == 0);
    pthread_t thread = start_thread(scan_unset_words, NULL);
    scan_unset_words(NULL);
    join_thread(thread);
}
