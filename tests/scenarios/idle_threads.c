/* Scenarios in which threads that do little or nothing must cost as little. */
#include "scenario.h"

#include "support/nodes.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <poll.h>
#include <semaphore.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static pthread_mutex_t held = PTHREAD_MUTEX_INITIALIZER, unheld = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t written = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
static sem_t semaphore;
static int ends[2], word;
static const struct timespec far = {4000000000, 0};

static int locked_file(void)
{
    char path[64];
    int file = memfd_create("locked", 0);
    CHECK(flock(file, LOCK_EX) == 0);
    snprintf(path, sizeof path, "/proc/self/fd/%d", file);
    return open(path, O_RDONLY);
}

#define BLOCKS(X)                                                                                  \
    X(mutex, pthread_mutex_lock(&held))                                                            \
    X(timed_mutex, pthread_mutex_timedlock(&held, &far))                                           \
    X(rwlock, pthread_rwlock_rdlock(&written))                                                     \
    X(condition, pthread_mutex_lock(&unheld) || pthread_cond_wait(&condition, &unheld))            \
    X(semaphore, sem_wait(&semaphore))                                                             \
    X(futex, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL))                               \
    X(timed_futex, syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, &far))                         \
    X(read, read(ends[0], &word, 1))                                                               \
    X(stdio, fgetc(fdopen(ends[0], "r")))                                                          \
    X(flock, flock(locked_file(), LOCK_EX))                                                        \
    X(poll, poll(NULL, 0, -1))                                                                     \
    X(sleep, sleep(1000))

#define DEFINE_BLOCK(name, call)                                                                   \
    static void *block_in_##name(void *id)                                                         \
    {                                                                                              \
        *(atomic_int *)id = gettid();                                                              \
        for (;;)                                                                                   \
            word = (call) ? 0 : word;                                                              \
        return NULL;                                                                               \
    }
#define NAME_BLOCK(name, call) {#name, block_in_##name},

BLOCKS(DEFINE_BLOCK)

static const struct {
    const char *name;
    void *(*run)(void *);
} blocks[] = {BLOCKS(NAME_BLOCK)};

static size_t times_asleep(int id)
{
    char path[64];
    snprintf(path, sizeof path, "/proc/self/task/%d/status", id);
    return read_field(path, "voluntary_ctxt_switches");
}

static void expect_left_asleep(const atomic_int *ids)
{
    enum { CYCLES = 50 };
    size_t before[COUNT(blocks)];
    for (size_t i = 0; i < COUNT(blocks); i++)
        before[i] = times_asleep(ids[i]);
    for (int i = 0; i < CYCLES; i++) {
        mf_collect();
        rest(0.0002);
    }
    for (size_t i = 0; i < COUNT(blocks); i++) {
        size_t woken = times_asleep(ids[i]) - before[i];
        bool is_covered = has_extras() || !strstr("mutex rwlock stdio flock", blocks[i].name);
        CHECK_THAT(woken < CYCLES / 2 || !is_covered, "%s was woken %zu times", blocks[i].name,
                   woken);
    }
}

static void ignore(int number)
{
    (void)number;
}

SCENARIO(idle_threads_are_left_asleep)
{
    static atomic_int ids[COUNT(blocks)];
    pthread_t threads[COUNT(blocks)];
    signal(SIGUSR1, ignore);
    CHECK(pipe(ends) == 0 && sem_init(&semaphore, 0, 0) == 0);
    pthread_mutex_lock(&held);
    pthread_rwlock_wrlock(&written);
    for (size_t i = 0; i < COUNT(blocks); i++) {
        threads[i] = start_thread(blocks[i].run, &ids[i]);
        while (!ids[i])
            rest(0.001);
    }
    expect_left_asleep(ids);
    for (size_t i = 0; i < COUNT(blocks); i++)
        pthread_kill(threads[i], SIGUSR1);
    expect_left_asleep(ids);
    _exit(0); /* exit would wait for the stream that is being read */
}

static void *allocate_a_little(void *unused)
{
    churn(12 * KIB);
    return unused;
}

/* No thread allocates enough to be asked for help, and the main thread allocates nothing. */
SCENARIO(short_threads_leak_nothing)
{
    mf_collect();
    rest(0.05);
    for (int i = 0; i < 20 * 1000; i++)
        join_thread(start_thread(allocate_a_little, NULL));
    size_t peak = read_field("/proc/self/status", "VmHWM") * KIB;
    CHECK_THAT(peak < 128 * MIB, "%zu MiB at the peak", peak / MIB);
    mf_collect();
    CHECK(read_stats().used_bytes < MIB);
}

static struct node *mailbox;
static sem_t posted, fetched;

/* It sleeps through many young cycles, and on waking at once stores and takes pointers. */
static void *fetch_after_long_sleeps(void *own)
{
    for (uintptr_t round = 0; round < 12; round++) {
        struct node *holder = new_node(0);
        sem_wait(&posted);
        mf_store(&holder->left, new_treasure(round));
        void *only_here = new_treasure(round + 200);
        void *taken = mf_exchange(&mailbox, NULL);
        sem_post(&fetched);
        sem_wait(&posted);
        check_treasure(holder->left, round);
        check_treasure(taken, round + 100);
        check_treasure(only_here, round + 200);
        check_treasure(own, 7);
        sem_post(&fetched);
    }
    return NULL;
}

static void churn_through_cycles(uint64_t count)
{
    for (uint64_t end = read_stats().cycles + count; read_stats().cycles < end;)
        churn(256 * KIB);
}

SCENARIO(dormant_threads_wake_up_to_date)
{
    CHECK(sem_init(&posted, 0, 0) == 0 && sem_init(&fetched, 0, 0) == 0);
    pthread_t thread = start_thread(fetch_after_long_sleeps, new_treasure(7));
    for (uintptr_t round = 0; round < 12; round++) {
        for (int half = 0; half < 2; half++) {
            churn_through_cycles(3 + round % 3);
            mf_store(&mailbox, new_treasure(round + 100));
            sem_post(&posted);
            sem_wait(&fetched);
        }
    }
    join_thread(thread);
}

static void *hold_through_young_cycles(void *unused)
{
    void *treasure = new_treasure(1);
    sem_post(&fetched);
    sem_wait(&posted);
    check_treasure(treasure, 1);
    return unused;
}

/* glibc lists such a thread in another way than the rest. */
SCENARIO(young_cycles_find_a_thread_on_a_given_stack)
{
    CHECK(sem_init(&posted, 0, 0) == 0 && sem_init(&fetched, 0, 0) == 0);
    size_t bytes = 2 * MIB;
    void *stack = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    pthread_t thread;
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    CHECK(stack != MAP_FAILED && pthread_attr_setstack(&attributes, stack, bytes) == 0);
    churn_through_cycles(8);
    CHECK(pthread_create(&thread, &attributes, hold_through_young_cycles, NULL) == 0);
    sem_wait(&fetched);
    churn_through_cycles(4);
    sem_post(&posted);
    join_thread(thread);
}
