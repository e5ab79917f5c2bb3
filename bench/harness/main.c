/* Runs one workload on one peer, and prints the result as a line of JSON. */
#include <inttypes.h>
#include <pthread.h>

#include "memory.h"
#include "workload.h"

static const struct workload *const lists[] = {programs, awkward_programs, single_calls,
                                               weak_probes, scaling_probes};

static const struct workload *workload;
static pthread_barrier_t barrier;

/* Written by thread 0 while the others wait. */
static struct moment {
    uint64_t wall_ns, cpu_ns;
} launched, started, stopped;

static _Atomic uint64_t left_out_ns;

void leave_out(uint64_t ns)
{
    left_out_ns += ns;
}

static struct moment this_moment(void)
{
    return (struct moment){now_ns() - left_out_ns,
                           clock_ns(CLOCK_PROCESS_CPUTIME_ID) - left_out_ns};
}

void skip(const char *reason)
{
    printf("{\"skipped\":\"%s\"}\n", reason);
    exit(EXIT_SUCCESS);
}

void meet(void)
{
    pthread_barrier_wait(&barrier);
}

static void meet_and_note(const struct thread *thread, struct moment *moment)
{
    meet();
    if (thread->index == 0)
        *moment = this_moment();
    meet();
}

void start_timing(struct thread *thread)
{
    thread->delays = (struct delays){0};
    meet_and_note(thread, &started);
    thread->step_start_ns = now_ns();
}

void stop_timing(struct thread *thread)
{
    thread->timed_delays = thread->delays;
    meet_and_note(thread, &stopped);
}

static _Noreturn void refuse(const char *problem, const char *text)
{
    fprintf(stderr, "%s: %s\n", problem, text);
    exit(2);
}

static void *run_thread(void *thread)
{
    workload->run(thread);
    return NULL;
}

static void run_threads(struct thread *threads, unsigned count)
{
    pthread_t ids[count];
    pthread_barrier_init(&barrier, NULL, count);
    launched = this_moment();
    for (unsigned i = 0; i < count; i++) {
        int error = pthread_create(&ids[i], NULL, run_thread, &threads[i]);
        if (error)
            refuse("cannot start a thread", strerror(error));
    }
    for (unsigned i = 0; i < count; i++)
        pthread_join(ids[i], NULL);
}

static void print_result(struct thread *threads, unsigned count)
{
    static const double percents[] = {50, 75, 90, 95, 99, 99.5, 99.9, 99.99};
    struct thread *all = &threads[0];
    for (unsigned i = 1; i < count; i++) {
        check(all, threads[i].checksum);
        all->operations += threads[i].operations;
        all->failures += threads[i].failures;
        delays_merge(&all->timed_delays, &threads[i].timed_delays);
    }
    printf("{\"checksum\":\"%016" PRIx64 "\",\"operations\":%" PRIu64 ",\"setup_s\":%.6f,"
           "\"wall_s\":%.6f,\"cpu_s\":%.6f,\"peak_mib\":%.1f",
           all->checksum, all->operations, (double)(started.wall_ns - launched.wall_ns) / 1e9,
           (double)(stopped.wall_ns - started.wall_ns) / 1e9,
           (double)(stopped.cpu_ns - started.cpu_ns) / 1e9, peak_mib());
    for (size_t i = 0; i < sizeof percents / sizeof *percents; i++)
        printf(",\"p%g_us\":%.2f", percents[i],
               (double)delays_percentile(&all->timed_delays, percents[i]) / 1e3);
    printf(",\"max_us\":%.2f,\"failures\":%" PRIu64 "}\n",
           (double)all->timed_delays.longest_ns / 1e3, all->failures);
}

static void list_workloads(void)
{
    static const char *const shapes[] = {"any threads", "in pairs", "eight threads", "paced"};
    const char *separator = "[";
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++) {
        for (const struct workload *each = lists[i]; each && each->name; each++) {
            printf("%s{\"suite\":\"%s\",\"name\":\"%s\",\"shape\":\"%s\"}", separator, each->suite,
                   each->name, shapes[each->shape]);
            separator = ",\n ";
        }
    }
    puts("]");
}

static const struct workload *find_workload(const char *name)
{
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (const struct workload *each = lists[i]; each && each->name; each++)
            if (strcmp(each->name, name) == 0)
                return each;
    refuse("no such workload (--list names them)", name);
}

static double parse_factor(const char *text)
{
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value > 0 && value <= 1000))
        refuse("not a number above 0 and up to 1000", text);
    return value;
}

static unsigned parse_threads(const char *text)
{
    double value = parse_factor(text);
    unsigned count = (unsigned)value;
    if (count == 0 || count != value)
        refuse("not a whole number of threads", text);
    if (workload->shape == IN_PAIRS && count % 2)
        refuse("this workload needs an even number of threads", workload->name);
    return count;
}

int main(int argc, char **argv)
{
    peer_start();
    if (argc < 2 || argc > 5 || strcmp(argv[1], "--help") == 0)
        refuse("arguments", "--list | WORKLOAD [THREADS [WORK-FACTOR [LIVE-FACTOR]]]");
    if (strcmp(argv[1], "--list") == 0) {
        list_workloads();
        return 0;
    }
    workload = find_workload(argv[1]);
    if (!workload->run)
        refuse("this workload is a program of its own, beside this one", workload->name);
    unsigned count = parse_threads(argc > 2 ? argv[2] : "1");
    double work = parse_factor(argc > 3 ? argv[3] : "1");
    double live = parse_factor(argc > 4 ? argv[4] : "1");

    struct thread *threads = aligned_alloc(_Alignof(struct thread), count * sizeof *threads);
    if (!threads)
        refuse("out of memory", "threads");
    for (unsigned i = 0; i < count; i++)
        threads[i] = (struct thread){i, count, work, live, .random = i + 1};
    run_threads(threads, count);
    print_result(threads, count);
    free(threads);
    return 0;
}
