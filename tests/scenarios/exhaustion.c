/* Scenarios at the limit of memory, whoever sets it. */
#include "scenario.h"

#include "support/nodes.h"

#include <errno.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/resource.h>
#include <sys/stat.h>

enum { THREADS = 16, MOST_FULL_CYCLES = 150 };

/* Each thread's objects are in several lists, so that one stale pointer keeps few of them. */
static void *lists[THREADS][256];
static atomic_size_t held_bytes, refusals;
static size_t smallest, largest;

static void count_refusal(size_t bytes)
{
    CHECK(bytes >= smallest);
    refusals++;
}

static void start_with_limit(size_t limit)
{
    CHECK(mf_init(&(struct mf_options){.heap_limit = limit, .on_out_of_memory = count_refusal}) ==
          0);
}

/* Keeps one object in two until there is no more memory. Sizes spread evenly over their octaves. */
static void *fill(void *number)
{
    uint64_t random = (uintptr_t)number;
    int octaves = __builtin_ctzl(largest / smallest);
    for (size_t i = 0;; i++) {
        size_t bytes = smallest;
        if (octaves) {
            bytes <<= next_random(&random) % (unsigned)octaves;
            bytes += next_random(&random) % bytes;
        }
        void **object = mf_alloc(bytes);
        if (!object)
            break;
        memset(object + 1, 1, mf_size(object) - sizeof *object);
        if (next_random(&random) % 2)
            continue;
        void **list = &lists[(uintptr_t)number][i % COUNT(*lists)];
        mf_store(object, *list);
        mf_store(list, object);
        held_bytes += mf_size(object);
    }
    CHECK(errno == ENOMEM);
    return NULL;
}

static void check_and_drop_lists(void)
{
    for (size_t i = 0; i < THREADS; i++)
        for (size_t j = 0; j < COUNT(*lists); j++)
            for (void **object = lists[i][j]; object; object = *object)
                CHECK(is_filled(object + 1, 1, mf_size(object) - sizeof *object));
    memset(lists, 0, sizeof lists);
}

/* Returns the bytes that were alive at the end, and drops them. */
static size_t exhaust(size_t threads, size_t from, size_t to)
{
    smallest = from, largest = to;
    held_bytes = refusals = 0;
    uint64_t before = read_stats().full_cycles;
    pthread_t fillers[THREADS];
    for (uintptr_t i = 0; i < threads; i++)
        fillers[i] = start_thread(fill, (void *)i);
    for (size_t i = 0; i < threads; i++)
        join_thread(fillers[i]);
    CHECK(refusals == threads);
    size_t cycles = read_stats().full_cycles - before;
    CHECK_THAT(cycles < MOST_FULL_CYCLES, "%zu full cycles", cycles);
    check_and_drop_lists();
    return held_bytes;
}

static void expect_usable(size_t limit, size_t threads, size_t from, size_t to)
{
    size_t percent = exhaust(threads, from, to) * 100 / limit;
    CHECK_THAT(percent >= 85, "%zu%% usable with sizes from %zu to %zu", percent, from, to);
    /* The rest is the threads' stacks and the C library's. */
    CHECK_THAT(resident_bytes() < limit + MIB, "%zu KiB resident", resident_bytes() / KIB);
}

SCENARIO(blocks_serve_one_size_after_another)
{
    start_with_limit(32 * MIB);
    static const size_t sizes[] = {16, 4096, 256 * KIB, 64, 129 * KIB, 1024};
    for (size_t i = 0; i < COUNT(sizes); i++)
        expect_usable(32 * MIB, 1, sizes[i], sizes[i]);
}

SCENARIO(mixed_sizes_fill_the_limit)
{
    start_with_limit(64 * MIB);
    expect_usable(64 * MIB, 1, 16, 2048);
}

SCENARIO(every_size_at_once)
{
    start_with_limit(64 * MIB);
    expect_usable(64 * MIB, 1, 16, 256 * KIB);
    expect_usable(64 * MIB, 1, 16, 16 * KIB);
    expect_usable(64 * MIB, 1, MIB, MIB);
}

/* Fills the heap with small objects, and keeps one in `period`. */
static void **leave_survivors(size_t period)
{
    void **list = NULL;
    smallest = 64;
    for (void **object; (object = mf_alloc(64)); list = object)
        mf_store(object, list);
    for (void **kept = list; kept; kept = *kept) {
        void **next = *kept;
        for (size_t i = 1; i < period && next; i++) {
            void **dropped = next;
            next = *dropped;
            mf_store(dropped, NULL);
        }
        mf_store(kept, next);
    }
    return list;
}

/* One survivor in each block holds one of its eight pages. The holes then go back to their class.
 */
SCENARIO(holes_serve_other_sizes)
{
    start_with_limit(32 * MIB);
    void **survivors = leave_survivors(32 * KIB / 64);
    static const size_t sizes[] = {2048, 64, 256 * KIB};
    for (size_t i = 0; i < COUNT(sizes); i++) {
        size_t percent = exhaust(1, sizes[i], sizes[i]) * 100 / (32 * MIB);
        CHECK_THAT(percent >= 70, "%zu%% usable with size %zu", percent, sizes[i]);
        CHECK(resident_bytes() < 33 * MIB);
    }
    mf_keep_alive(survivors);
}

/* Each class must keep enough holes for its own turnover, however the others fare. */
SCENARIO(turnover_near_the_limit_is_never_refused)
{
    enum { COUNT = 32 * MIB / 100 * 82 / (264 + 8 + 8) };
    start_with_limit(32 * MIB);
    void **table = mf_alloc(COUNT * sizeof *table);
    uint64_t random = 1;
    for (size_t i = 0; i < 30 * COUNT; i++) {
        size_t bytes = 16 + next_random(&random) % 496;
        void *object = next_random(&random) % 2 ? mf_alloc(bytes) : mf_alloc_data(bytes);
        CHECK_THAT(object, "allocation %zu of %d", i, 30 * COUNT);
        mf_store(&table[i < COUNT ? i : next_random(&random) % COUNT], object);
    }
}

/* Half of the heap is free, but no page of it. A little room must not bring a cycle each time. */
SCENARIO(small_holes_bring_no_thrashing)
{
    start_with_limit(32 * MIB);
    mf_store(&lists[0][0], mf_alloc(4096));
    void **survivors = leave_survivors(2);
    mf_store(&lists[0][0], NULL);
    uint64_t before = read_stats().full_cycles;
    for (size_t i = 0; i < 10000 && mf_alloc(4096);)
        i++;
    CHECK(read_stats().full_cycles - before < 20);
    CHECK(mf_alloc(64));
    mf_keep_alive(survivors);
}

/* A buffer that is regrown gets room for half as much again, which others may then take. */
SCENARIO(large_object_grows_into_its_trimmed_end)
{
    start_with_limit(32 * MIB);
    char *buffer = memset(mf_realloc(mf_alloc_data(8 * MIB), 8 * MIB + 1), 2, 8 * MIB);
    smallest = largest = 1024;
    fill(NULL);
    CHECK(!mf_realloc(buffer, 12 * MIB));
    check_and_drop_lists();
    CHECK(mf_realloc(buffer, 12 * MIB) == buffer);
    memset(buffer + 8 * MIB, 2, 4 * MIB);
    exhaust(1, 1024, 1024);
    CHECK(is_filled(buffer, 2, 12 * MIB) && resident_bytes() < 33 * MIB);
}

SCENARIO(many_threads_fill_the_limit)
{
    start_with_limit(128 * MIB);
    expect_usable(128 * MIB, THREADS, 16, 1024);
    expect_usable(128 * MIB, THREADS, 16, 256 * KIB);
}

SCENARIO(huge_pages_stay_under_the_limit)
{
    start_with_limit(200 * MIB);
    expect_usable(200 * MIB, 2, 1024, 2048);
    expect_usable(200 * MIB, 2, 16, 256 * KIB);
}

/* The table alone names more objects than the grey set of so small a heap can hold. */
SCENARIO(grey_set_overflows)
{
    enum { COUNT = 40 * 1000 };
    start_with_limit(8 * MIB);
    void **table = mf_alloc(COUNT * sizeof *table);
    for (int round = 0; round < 3; round++) {
        for (uintptr_t i = 0; i < COUNT; i++)
            mf_store(&table[i], new_treasure(i));
        collect_hard();
        for (uintptr_t i = 0; i < COUNT; i++)
            check_treasure(table[i], i);
    }
}

static void set_limit(int resource, size_t bytes)
{
    CHECK(setrlimit(resource, &(struct rlimit){bytes, bytes}) == 0);
}

SCENARIO(limited_address_space)
{
    set_limit(RLIMIT_AS, 1024 * MIB);
    void *treasure = new_treasure(1);
    collect_hard();
    CHECK(mf_alloc_data(400 * MIB));
    CHECK(!mf_alloc_data(1024 * MIB) && errno == ENOMEM);
    CHECK(mmap(NULL, 1024 * MIB / 3, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    collect_hard();
    check_treasure(treasure, 1);
}

static void *leave_a_stack_to_reuse(void *unused)
{
    return unused;
}

/* RLIMIT_DATA refuses what strict overcommit would: making private memory writable. */
SCENARIO(system_refuses_memory_before_the_limit)
{
    join_thread(start_thread(leave_a_stack_to_reuse, NULL));
    set_limit(RLIMIT_DATA, read_field("/proc/self/status", "VmData") * KIB + 48 * MIB);
    start_with_limit(0);
    for (size_t bytes = 32; bytes <= 2048; bytes *= 8) {
        size_t held = exhaust(1, bytes, bytes);
        CHECK_THAT(held > 24 * MIB, "%zu KiB usable", held / KIB);
    }
}

/* The process sees a made-up cgroup, which takes the right to mount. */
SCENARIO(default_limit_leaves_room_for_other_memory)
{
    enum { CGROUP = 128 * MIB, OTHER = 48 * MIB };
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("made-up", "/sys/fs/cgroup", "tmpfs", 0, NULL) ||
        mkdir("/sys/fs/cgroup/memory", 0700))
        exit(SKIPPED);
    const char *paths[] = {"/sys/fs/cgroup/memory.max",
                           "/sys/fs/cgroup/memory/memory.limit_in_bytes"};
    for (size_t i = 0; i < COUNT(paths); i++) {
        FILE *file = fopen(paths[i], "w");
        CHECK(file && fprintf(file, "%d\n", CGROUP) > 0 && fclose(file) == 0);
    }
    start_with_limit(0);
    char *other = mmap(NULL, OTHER, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    CHECK(other != MAP_FAILED && read_stats().limit_bytes > CGROUP - OTHER);
    void *held = memset(mf_alloc_raw(16 * MIB), 1, 16 * MIB);
    while (read_stats().limit_bytes > CGROUP - OTHER)
        churn(MIB);
    CHECK(exhaust(1, 1024, 1024) > 45 * MIB);
    CHECK_THAT(resident_bytes() < CGROUP + MIB, "%zu MiB resident", resident_bytes() / MIB);
    munmap(other, OTHER);
    while (read_stats().limit_bytes < CGROUP / 100 * 89)
        churn(MIB);
    mf_keep_alive(held);
}

SCENARIO(released_memory_comes_back_zeroed)
{
    start_with_limit(16 * MIB);
    uint64_t random = 1;
    for (size_t i = 0; i < 400; i++) {
        size_t bytes = 1 + next_random(&random) % (i % 8 ? 100 * KIB : 4 * MIB);
        char *buffer = mf_alloc_data(bytes);
        CHECK(buffer && is_filled(buffer, 0, bytes));
        memset(buffer, 1, bytes);
        mf_store(&lists[0][i % 64], new_treasure(i));
        for (size_t kept = i > 63 ? i - 63 : 0; kept <= i; kept++)
            check_treasure(lists[0][kept % 64], kept);
    }
}
