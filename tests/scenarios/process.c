/* Scenarios in which the process forks, execs or ends. */
#include "scenario.h"

#include "support/nodes.h"

#include <mayfly/inspect.h>
#include <mayfly/snapshot.h>

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

enum { CHILD_SECONDS = 60 };

static atomic_bool stopping;
static void *kept;
static void *big_table[8 * MIB];

static void fork_and_collect(const void *treasure)
{
    pid_t child = fork();
    if (!child) {
        alarm(CHILD_SECONDS);
        void *own = new_treasure(2);
        mf_add_roots(&kept, sizeof kept);
        collect_hard();
        if (treasure)
            check_treasure(treasure, 1);
        check_treasure(own, 2);
        _exit(EXIT_SUCCESS);
    }
    expect_success(child);
}

static void fork_beside(void *(*disturb)(void *))
{
    void *treasure = new_treasure(1);
    pthread_t thread = start_thread(disturb, NULL);
    start_collecting();
    for (int i = 0; i < 8; i++) {
        await_cycles(0);
        fork_and_collect(treasure);
    }
    stopping = true;
    join_thread(thread);
    stop_collecting();
    check_treasure(treasure, 1);
}

static void *allocate_on(void *unused)
{
    while (!stopping) {
        mf_store(&kept, new_treasure(3));
        CHECK(mf_alloc(100 * KIB));
    }
    return unused;
}

SCENARIO(fork_while_others_allocate)
{
    fork_beside(allocate_on);
}

static void *change_ranges(void *unused)
{
    static void *range[64];
    while (!stopping) {
        mf_add_roots(range, sizeof range);
        mf_remove_roots(range);
    }
    return unused;
}

SCENARIO(fork_while_ranges_change)
{
    fork_beside(change_ranges);
}

static int linger(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    rest(0.002);
    return 1;
}

static void *iterate_modules(void *unused)
{
    while (!stopping) {
        dl_iterate_phdr(linger, NULL);
        rest(0.001);
    }
    return unused;
}

/* glibc holds a lock meanwhile, and musl does not. */
static void skip_if_listing_blocks(void)
{
#ifdef __GLIBC__
    skip_unless(has_extras());
#endif
}

SCENARIO(fork_while_modules_are_listed)
{
    skip_if_listing_blocks();
    fork_beside(iterate_modules);
}

static int collect_inside(struct dl_phdr_info *module, size_t size, void *unused)
{
    (void)module, (void)size, (void)unused;
    rest(0.002);
    mf_collect();
    return 1;
}

SCENARIO(collect_while_listing_modules)
{
    skip_if_listing_blocks();
    void *treasure = new_treasure(1);
    start_collecting();
    for (int i = 0; i < 5; i++)
        dl_iterate_phdr(collect_inside, NULL);
    stop_collecting();
    check_treasure(treasure, 1);
}

static void *load_modules(void *unused)
{
    while (!stopping) {
        void *module = dlopen(MODULE_PATH, RTLD_NOW);
        CHECK(module && dlclose(module) == 0 && !dlopen("no-such-module.so", RTLD_NOW));
        sched_yield();
    }
    return unused;
}

static void stop_beside(void *(*use_loader)(void *))
{
    char path[] = "/tmp/mayfly-snapshot-XXXXXX";
    CHECK(mf_init(&(struct mf_options){.plain_stores = true}) == 0 && mkstemp(path) >= 0);
    kept = new_treasure(1);
    pthread_t thread = start_thread(use_loader, NULL);
    for (int i = 0; i < 30; i++) {
        rest(0.0005);
        if (i % 10)
            mf_collect();
        else
            CHECK(mf_snapshot(path) == 0);
    }
    stopping = true;
    join_thread(thread);
    remove(path);
    check_treasure(kept, 1);
}

SCENARIO(stop_while_modules_are_listed)
{
    stop_beside(iterate_modules);
}

SCENARIO(stop_while_modules_are_loaded)
{
    skip_unless(!is_static());
    stop_beside(load_modules);
}

SCENARIO(fork_while_the_collector_starts)
{
    for (int i = 0; i < 12; i++) {
        pid_t child = fork();
        if (!child) {
            start_thread(allocate_on, NULL);
            for (double end = seconds() + i * 40e-6; seconds() < end;)
                continue;
            fork_and_collect(NULL);
            _exit(EXIT_SUCCESS);
        }
        expect_success(child);
    }
}

static pthread_mutex_t program_lock = PTHREAD_MUTEX_INITIALIZER;

static void lock_and_allocate(void)
{
    pthread_mutex_lock(&program_lock);
    CHECK(mf_alloc(100 * KIB));
}

static void allocate_and_unlock(void)
{
    CHECK(mf_alloc(100 * KIB));
    pthread_mutex_unlock(&program_lock);
}

static void *allocate_under_lock(void *unused)
{
    while (!stopping) {
        lock_and_allocate();
        allocate_and_unlock();
        rest(0.0001);
    }
    return unused;
}

SCENARIO(fork_handlers_that_allocate)
{
    CHECK(pthread_atfork(lock_and_allocate, allocate_and_unlock, allocate_and_unlock) == 0);
    fork_beside(allocate_under_lock);
}

static void *fork_and_return(void *unused)
{
    void *treasure = new_treasure(1);
    pid_t child = fork();
    if (child) {
        expect_success(child);
    } else {
        alarm(CHILD_SECONDS);
        collect_hard();
        check_treasure(treasure, 1);
    }
    return unused;
}

SCENARIO(child_ends_with_the_thread_that_forked)
{
    join_thread(start_thread(fork_and_return, NULL));
}

/* Runs `end` in processes that are in the midst of cycles. */
static void end_in_mid_cycle(void (*end)(void))
{
    for (int i = 0; i < 20; i++) {
        pid_t child = fork();
        if (!child) {
            start_collecting();
            await_cycles(1);
            rest(i * 20e-6);
            end();
        }
        expect_success(child);
    }
}

static void leave_by_exec(void)
{
    execlp("true", "true", (char *)NULL);
    CHECK(!"execlp returns");
}

SCENARIO(exec_in_mid_cycle)
{
    end_in_mid_cycle(leave_by_exec);
}

static void use_the_heap(void)
{
    check_treasure(kept, 1);
    mf_collect();
}

static void leave_by_exit(void)
{
    mf_store(&kept, new_treasure(1));
    atexit(use_the_heap);
    exit(EXIT_SUCCESS);
}

SCENARIO(exit_in_mid_cycle)
{
    end_in_mid_cycle(leave_by_exit);
}

static void *outlive_main(void *main_thread)
{
    void *result = join_thread((pthread_t)main_thread);
    collect_hard();
    check_treasure(result, 2);
    stopping = true;
    return NULL;
}

static void check_last_thread_finished(void)
{
    CHECK(stopping);
    use_the_heap();
}

SCENARIO(main_thread_leaves_first)
{
    mf_store(&kept, new_treasure(1));
    atexit(check_last_thread_finished);
    start_thread(outlive_main, (void *)pthread_self());
    pthread_exit(new_treasure(2));
}

/* A daemon counts on getting the lowest descriptor that is free. */
SCENARIO(descriptors_belong_to_the_program)
{
    mf_store(&big_table[COUNT(big_table) / 2], new_treasure(1));
    start_collecting();
    await_cycles(0);
    for (uint64_t cycles = read_stats().cycles; read_stats().cycles < cycles + 50;) {
        close_other_descriptors();
        CHECK(open("/dev/null", O_RDONLY) == 3);
        CHECK(fcntl(3, F_GETFD) == 0);
    }
    stop_collecting();
    check_treasure(big_table[COUNT(big_table) / 2], 1);
}

static NOINLINE void scatter_treasures(void)
{
    for (size_t i = 1; i <= 16; i++)
        big_table[COUNT(big_table) / 16 * i - 1] = new_treasure(i);
}

SCENARIO(huge_bss)
{
    scatter_treasures();
    collect_hard();
    for (size_t i = 1; i <= 16; i++)
        check_treasure(big_table[COUNT(big_table) / 16 * i - 1], i);
    CHECK(resident_bytes() < sizeof big_table);
}

/* The child starts with no grey set, and must find again what was in it. */
SCENARIO(fork_leaves_the_marking_to_both)
{
    enum { TREASURES = 1000 };
    CHECK(mf_init(&(struct mf_options){.manual = true}) == 0);
    void **table = mf_alloc(TREASURES * sizeof *table);
    for (uintptr_t i = 0; i < TREASURES; i++)
        mf_store(&table[i], new_treasure(i));
    while (mf_step() != MF_MARKING)
        continue;
    for (int i = 0; i < 10; i++)
        mf_step();
    pid_t child = fork();
    CHECK(mf_current_phase() == MF_MARKING);
    while (mf_step())
        continue;
    churn(MIB);
    for (uintptr_t i = 0; i < TREASURES; i++)
        check_treasure(table[i], i);
    if (!child)
        _exit(EXIT_SUCCESS);
    expect_success(child);
}
