/* Programs in which a collector may make a thread wait. */
#include <err.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "awkward.h"

enum { MIB = 1 << 20, FRAME_BYTES = 256 };

static atomic_bool is_over;

/* Each frame holds an object, and makes garbage. */
static __attribute__((noinline)) void descend(struct thread *thread, size_t depth)
{
    char frame[FRAME_BYTES - 64] = {0};
    size_t *held = NEW_DATA(sizeof *held);
    *held = depth;
    for (int i = 0; i < 16; i++) {
        void *volatile garbage = NEW_POINTERS(8);
        FREE(garbage);
    }
    end_operation(thread, depth, 8);
    if (depth)
        descend(thread, depth - 1);
    __asm__ __volatile__("" : : "r"(frame), "r"(held) : "memory");
    check(thread, *held);
    FREE(held);
    end_operation(thread, depth, 64);
}

static void *descend_from_top(void *argument)
{
    struct thread *thread = argument;
    thread->step_start_ns = now_ns();
    descend(thread, thread->operations);
    return NULL;
}

void run_deep_stack(struct thread *thread)
{
    size_t bytes = live_share(thread, 32 * MIB);
    thread->operations = bytes / FRAME_BYTES;
    start_timing(thread);
    pthread_join(start_thread(descend_from_top, thread, 2 * bytes + MIB), NULL);
    stop_timing(thread);
}

static void *churn_until_over(void *shelf)
{
    struct thread own = {.random = 1};
    while (!is_over)
        churn_shelf(&own, shelf, 1000);
    return NULL;
}

/* Another thread keeps the collector busy. Each fork is a step. */
void run_fork(struct thread *thread)
{
    struct shelf shelf = fill_shelf(live_share(thread, 128 * MIB));
    size_t forks = work_share(thread, 20);
    pthread_t churner = start_thread(churn_until_over, &shelf, 0);
    start_timing(thread);
    for (size_t i = 0; i < forks; i++) {
        for (struct timespec rest = {0, 40000000}; nanosleep(&rest, &rest);)
            continue;
        thread->step_start_ns = now_ns();
        pid_t child = fork();
        if (child == 0)
            _exit(EXIT_SUCCESS);
        end_step(thread);
        int status = -1;
        (void)TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
        check(thread, (uint64_t)status);
    }
    stop_timing(thread);
    is_over = true;
    pthread_join(churner, NULL);
}

/* It works for a fixed time, since a collector that waits for the others can be very slow. */
static void churn_beside(struct thread *thread, size_t live_bytes, pthread_t *others, size_t count)
{
    struct shelf shelf = fill_shelf(live_bytes);
    start_timing(thread);
    for (uint64_t end = now_ns() + (uint64_t)(thread->work * 1e9); now_ns() < end;) {
        churn_shelf(thread, &shelf, 1024);
        thread->operations += 1024;
    }
    stop_timing(thread);
    is_over = true;
    while (count)
        pthread_join(others[--count], NULL);
    check_shelf(thread, &shelf);
}

static void *compute(void *is_lowly)
{
    if (is_lowly)
        pthread_setschedparam(pthread_self(), SCHED_IDLE, &(struct sched_param){0});
    while (!is_over)
        continue;
    return NULL;
}

/* The other threads never allocate. A lowly one runs only when a core is idle. */
static void churn_beside_computing(struct thread *thread, size_t per_core, size_t lowly)
{
    cpu_set_t cores;
    sched_getaffinity(0, sizeof cores, &cores);
    size_t count = (size_t)CPU_COUNT(&cores) * per_core + lowly;
    pthread_t others[count];
    for (size_t i = 0; i < count; i++)
        others[i] = start_thread(compute, i < lowly ? thread : NULL, 0);
    churn_beside(thread, live_share(thread, MIB), others, count);
}

void run_low_priority(struct thread *thread)
{
    churn_beside_computing(thread, 1, 1);
}

void run_busy_threads(struct thread *thread)
{
    churn_beside_computing(thread, 4, 0);
}

/* No signal cuts a read of a file short. This file is one hole, so it takes no room. */
static void *read_until_over(void *size)
{
    size_t bytes = *(size_t *)size;
    char *buffer = malloc(bytes);
    int file = memfd_create("hole", 0);
    if (!buffer || file < 0 || ftruncate(file, (off_t)bytes))
        err(EXIT_FAILURE, "cannot make a file to read");
    while (!is_over)
        if (pread(file, buffer, bytes, 0) < 0)
            err(EXIT_FAILURE, "cannot read the file");
    free(buffer);
    return NULL;
}

void run_long_read(struct thread *thread)
{
    size_t bytes = live_share(thread, 64 * MIB);
    pthread_t reader = start_thread(read_until_over, &bytes, 0);
    churn_beside(thread, MIB, &reader, 1);
}
