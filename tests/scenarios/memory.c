/* Scenarios in which resident memory must follow live data. */
#include "scenario.h"

#include "support/nodes.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum { SPIKE_BUFFERS = 4096, BUFFER_BYTES = 24 * 1024 };

static void *buffers[SPIKE_BUFFERS];

static NOINLINE void spike(void)
{
    for (size_t i = 0; i < SPIKE_BUFFERS; i++)
        mf_store(&buffers[i], memset(mf_alloc_data(BUFFER_BYTES), 1, BUFFER_BYTES));
    CHECK(resident_bytes() > SPIKE_BUFFERS * BUFFER_BYTES);
}

static size_t wake_ups_of_others(void)
{
    size_t total = 0;
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads);
    for (const struct dirent *entry; (entry = readdir(threads));) {
        char path[300];
        snprintf(path, sizeof path, "/proc/self/task/%s/status", entry->d_name);
        long id = strtol(entry->d_name, NULL, 10);
        if (id && id != gettid())
            total += read_field(path, "voluntary_ctxt_switches");
    }
    closedir(threads);
    return total;
}

/* Watches from another process, since a thread that wakes is a sign of life. */
static void sleep_until_memory_is_back(void)
{
    const char *command = "for i in $(seq 900); do sleep 0.1; "
                          "awk '/^RssAnon/ { exit $2 > 20000 }' /proc/$PPID/status && exit; "
                          "done; exit 1";
    CHECK_THAT(system(command) == 0, "%zu MiB are resident", resident_bytes() / MIB);
}

static void expect_silence(void)
{
    for (int tries = 0; tries < 50; tries++) {
        size_t before = wake_ups_of_others();
        rest(1.2);
        if (wake_ups_of_others() == before)
            return;
    }
    CHECK(!"the collector falls silent");
}

SCENARIO(idle_process_gives_memory_back)
{
    spike();
    memset(buffers, 0, sizeof buffers);
    clear_stack();
    sleep_until_memory_is_back();
    expect_silence();
}

/* It notes where each object was allocated, which takes half as much as small objects do. */
SCENARIO(the_verifier_gives_its_memory_back)
{
    enum { SMALL_BYTES = 256, IN_A_LIST = BUFFER_BYTES / SMALL_BYTES };
    CHECK(mf_init(&(struct mf_options){.verify = true}) == 0);
    for (size_t i = 0; i < SPIKE_BUFFERS; i++) {
        void **list = mf_alloc(IN_A_LIST * sizeof *list);
        for (size_t j = 0; j < IN_A_LIST; j++)
            mf_store(&list[j], mf_alloc_data(SMALL_BYTES));
        mf_store(&buffers[i], list);
    }
    CHECK(resident_bytes() > SPIKE_BUFFERS * BUFFER_BYTES / 2);
    memset(buffers, 0, sizeof buffers);
    clear_stack();
    sleep_until_memory_is_back();
}

/* The first idle cycles find it all alive, and the last may begin before it is dropped. */
SCENARIO(data_dropped_long_after_the_last_allocation)
{
    spike();
    rest(3.5);
    for (double end = seconds() + 0.3; seconds() < end;)
        continue;
    memset(buffers, 0, sizeof buffers);
    clear_stack();
    sleep_until_memory_is_back();
}

/* Left to itself, the kernel would in time fill in the huge page around each survivor. */
static bool may_get_huge_pages(const void *address)
{
    FILE *maps = fopen("/proc/self/smaps", "r");
    CHECK(maps);
    char line[512];
    for (bool inside = false; fgets(line, sizeof line, maps);) {
        char *rest_of_line;
        uintptr_t start = strtoull(line, &rest_of_line, 16);
        if (*rest_of_line == '-')
            inside = (uintptr_t)address - start < strtoull(rest_of_line + 1, NULL, 16) - start;
        else if (inside && strncmp(line, "VmFlags:", 8) == 0)
            break;
    }
    fclose(maps);
    return strstr(line, " hg");
}

SCENARIO(memory_between_survivors_stays_released)
{
    spike();
    for (size_t i = 0; i < SPIKE_BUFFERS; i++)
        if (i % 64)
            buffers[i] = NULL;
    sleep_until_memory_is_back();
    CHECK(!may_get_huge_pages(buffers[SPIKE_BUFFERS / 2]));
}

static size_t count_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    CHECK(maps);
    size_t count = 0;
    for (int byte; (byte = getc(maps)) != EOF;)
        count += byte == '\n';
    fclose(maps);
    return count;
}

static size_t peak_bytes(void)
{
    return read_field("/proc/self/status", "VmHWM") * KIB;
}

SCENARIO(large_buffers_do_not_pile_up)
{
    uint64_t random = 1;
    mf_collect();
    size_t mappings = count_mappings();
    for (size_t i = 0; i < 600; i++) {
        size_t bytes = 40 * KIB + next_random(&random) % (i * 8 * KIB + 1);
        mf_store(&buffers[i % 4], memset(mf_alloc_data(bytes), 1, bytes));
        mf_store(&buffers[4 + i], new_treasure(i));
    }
    CHECK_THAT(peak_bytes() < 160 * MIB, "%zu MiB at the peak", peak_bytes() / MIB);
    CHECK(count_mappings() < mappings + 32);
}

SCENARIO(realloc_copies_a_linear_amount)
{
    char *buffer = mf_alloc_data(1);
    size_t copied = 0, bytes = 1;
    for (; bytes < 16 * MIB; bytes += 1 + bytes / 4096) {
        char *grown = mf_realloc(buffer, bytes);
        CHECK(grown && !grown[bytes - 1]);
        grown[bytes - 1] = 1;
        copied += grown == buffer ? 0 : bytes;
        buffer = grown;
    }
    CHECK_THAT(copied < 10 * bytes, "%zu bytes copied", copied);
}

static size_t touched_bytes(void)
{
    return read_field("/proc/self/status", "RssAnon") * KIB;
}

/* Later rounds reuse the blocks of earlier ones, and small objects go on asking for huge pages. */
static void expect_sparse_buffers(size_t count, size_t bytes)
{
    uint64_t random = 1;
    churn(32 * MIB);
    size_t before = touched_bytes();
    for (size_t i = 0; i < 4 * count; i++) {
        char *buffer =
            mf_store(&buffers[i % count], i % 2 ? mf_alloc(bytes) : mf_alloc_data(bytes));
        char *byte = &buffer[next_random(&random) % bytes];
        CHECK(!*byte);
        *byte = 1;
        churn(4 * KIB);
        if (i % count == count - 1)
            mf_collect();
    }
    size_t more = MAX(touched_bytes(), before) - before;
    CHECK_THAT(more < count * bytes / 2, "%zu MiB more are resident", more / MIB);
}

SCENARIO(untouched_pages_of_big_buffers_are_not_resident)
{
    expect_sparse_buffers(8, 16 * MIB);
}

SCENARIO(untouched_pages_of_many_buffers_are_not_resident)
{
    expect_sparse_buffers(500, 256 * KIB);
}

SCENARIO(realloc_copies_no_untouched_pages)
{
    char *buffer = mf_alloc(100 * MIB);
    buffer[50 * MIB] = 1;
    buffer = mf_realloc(buffer, 200 * MIB);
    CHECK(buffer[50 * MIB] == 1 && peak_bytes() < 32 * MIB);
}

SCENARIO(a_growing_buffer_leaves_no_trail)
{
    char *buffer = NULL;
    for (size_t bytes = 0; bytes < 128 * MIB; bytes += 64 * KIB) {
        buffer = mf_realloc(buffer, bytes + 64 * KIB);
        memset(buffer + bytes, 1, 64 * KIB);
        churn(4 * KIB);
    }
    CHECK(is_filled(buffer, 1, 128 * MIB));
    CHECK_THAT(peak_bytes() < 288 * MIB, "%zu MiB at the peak", peak_bytes() / MIB);
}

/* Buffers this big are zeroed in the background if there is a core for it. */
SCENARIO(scratch_buffers_come_back_warm_and_zeroed)
{
    enum { ROUNDS = 100, BYTES = 8 * MIB };
    for (size_t i = 0; i < ROUNDS; i++) {
        size_t bytes = BYTES - i % 7 * 1000;
        char *buffer = mf_alloc_data(bytes);
        CHECK(is_filled(buffer, 0, bytes));
        memset(buffer, 1, bytes);
    }
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    size_t faulted = (size_t)usage.ru_minflt * (size_t)getpagesize();
    CHECK_THAT(faulted < (size_t)ROUNDS * BYTES / 2, "%zu MiB were faulted in", faulted / MIB);
    CHECK_THAT(peak_bytes() < 100 * MIB, "%zu MiB at the peak", peak_bytes() / MIB);
}

static void *fill_locked_buffer(void *unused)
{
    char *buffer = memset(mf_alloc_data(MIB), 1, MIB);
    CHECK(mlock(buffer, 16 * KIB) == 0);
    return unused;
}

SCENARIO(locked_pages_come_back_zeroed)
{
    join_thread(start_thread(fill_locked_buffer, NULL));
    mf_collect();
    while (read_stats().resident_bytes > MIB / 2)
        usleep(50000);
    const char *buffer = mf_alloc_data(MIB);
    CHECK(!memchr(buffer, 1, MIB));
}

static uint64_t cpu_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (uint64_t)time.tv_sec * 1000 + (uint64_t)time.tv_nsec / 1000000;
}

SCENARIO(the_collector_rests_while_it_is_disabled)
{
    void *held = mf_alloc_data(20 * MIB);
    mf_disable();
    while (cpu_of(CLOCK_THREAD_CPUTIME_ID) < 2500)
        continue;
    uint64_t others = cpu_of(CLOCK_PROCESS_CPUTIME_ID) + 1 - cpu_of(CLOCK_THREAD_CPUTIME_ID);
    CHECK_THAT((int64_t)others < 500, "%lu ms on other threads", others);
    mf_keep_alive(held);
}

static const struct mf_type *types[5000];
static pthread_barrier_t all_done;

static void *use_every_type(void *unused)
{
    for (size_t i = 0; i < COUNT(types); i++)
        CHECK(mf_new(types[i]));
    pthread_barrier_wait(&all_done);
    return unused;
}

SCENARIO(many_types_in_many_threads)
{
    for (size_t i = 0; i < COUNT(types); i++) {
        size_t offsets[16], count = 0;
        for (size_t word = 0; word < 13; word++)
            if ((i + 1) >> word & 1)
                offsets[count++] = word * sizeof(void *);
        types[i] = mf_type_new("one of many", (13 + i % 4) * sizeof(void *), offsets, count);
    }
    pthread_t threads[50];
    pthread_barrier_init(&all_done, NULL, COUNT(threads));
    for (size_t i = 0; i < COUNT(threads); i++)
        threads[i] = start_thread(use_every_type, NULL);
    for (size_t i = 0; i < COUNT(threads); i++)
        join_thread(threads[i]);
    CHECK_THAT(peak_bytes() < 128 * MIB, "%zu MiB at the peak", peak_bytes() / MIB);
}
