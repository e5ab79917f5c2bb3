/* Runs random programs on 8 threads with the verifier on, over small and large heaps, until the
 * time is up. It fails on a violation, on a round that hangs, and on memory that grows. */
#include "property/graph.h"
#include "property/program.h"
#include "support/nodes.h"

#include <inttypes.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define MIB ((size_t)1 << 20)
#define LARGEST_LIMIT (1024 * MIB)
#define EMPTY_HEAP (4 * MIB)
/* What the process may gain, outside the heap, once every size has had its first round. */
#define MOST_GROWTH (32 * MIB)

enum { LONGEST_ROUND_SECONDS = 600, LONGEST_RELEASE_SECONDS = 60 };

static struct size {
    const char *name;
    size_t limit, table_edges, actions;
    uint64_t rounds, cycles, full_cycles, allocated;
    size_t most_objects, most_resident;
} sizes[] = {
    {.name = "tiny", .limit = 12 * MIB, .table_edges = 64, .actions = 500000},
    {.name = "small", .limit = 48 * MIB, .table_edges = 20000, .actions = 1000000},
    {.name = "large", .limit = LARGEST_LIMIT, .table_edges = 4000000, .actions = 4000000},
};
enum { SIZES = sizeof sizes / sizeof *sizes };

static void on_alarm(int number)
{
    (void)number;
    /* NOLINTNEXTLINE(bugprone-signal-handler): the process is stuck, and ends here */
    fail("a round has not ended in %d seconds", LONGEST_ROUND_SECONDS);
}

static size_t process_resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        fail("cannot read /proc/self/statm");
    fclose(file);
    char *resident;
    strtoul(line, &resident, 10);
    return strtoul(resident, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static void run_round(struct size *size, uint64_t seed)
{
    alarm(LONGEST_ROUND_SECONDS);
    if (mf_set_heap_limit(size->limit))
        fail("cannot set the limit to %zu MiB", size->limit / MIB);
    struct mf_stats before = read_stats();
    struct remains remains = run_program((struct program){.seed = seed,
                                                          .threads = MOST_PLAYERS,
                                                          .actions = size->actions,
                                                          .table_edges = size->table_edges,
                                                          .weak = true,
                                                          .fibers = true});
    struct mf_stats after = read_stats();
    size->rounds++;
    size->cycles += after.cycles - before.cycles;
    size->full_cycles += after.full_cycles - before.full_cycles;
    size->allocated += after.allocated_bytes - before.allocated_bytes;
    if (remains.reachable > size->most_objects)
        size->most_objects = remains.reachable;
    if (remains.resident_bytes > size->most_resident)
        size->most_resident = remains.resident_bytes;
}

/* The heap is empty, and the coordinator gives its pages back once the program is idle. What is
 * resident then can only be a leak. */
static size_t resident_at_rest(void)
{
    for (int waited = 0; read_stats().resident_bytes > EMPTY_HEAP; waited++, sleep(1))
        if (waited == LONGEST_RELEASE_SECONDS)
            fail("the empty heap keeps %zu MiB resident", read_stats().resident_bytes / MIB);
    malloc_trim(0);
    return process_resident_bytes();
}

static void report(void)
{
    printf("\n%-6s %9s %7s %9s %8s %13s %13s %12s\n", "heap", "limit/MiB", "rounds", "cycles",
           "full", "allocated/MiB", "live objects", "resident/MiB");
    for (const struct size *size = sizes; size < sizes + SIZES; size++)
        printf("%-6s %9zu %7" PRIu64 " %9" PRIu64 " %8" PRIu64 " %13" PRIu64 " %13zu %12zu\n",
               size->name, size->limit / MIB, size->rounds, size->cycles, size->full_cycles,
               size->allocated / MIB, size->most_objects, size->most_resident / MIB);
}

int main(int count, char **arguments)
{
    long seconds = count == 2 ? strtol(arguments[1], NULL, 10) : 0;
    if (seconds <= 0) {
        fputs("usage: soak SECONDS\n", stderr);
        return 2;
    }
    /* malloc_trim leaves free memory at the top of the other arenas, which would pass for growth.
     */
    mallopt(M_ARENA_MAX, 1);
    if (mf_init(&(struct mf_options){.heap_limit = LARGEST_LIMIT, .verify = true}))
        return 1;
    signal(SIGALRM, on_alarm);
    uint64_t seed = first_seed();
    size_t first = 0, last = 0;
    time_t start = time(NULL);
    do {
        /* The seed picks the size, so that a seed alone repeats a round. */
        for (int i = 0; i < SIZES; i++, seed++)
            run_round(&sizes[(seed - 1) % SIZES], seed);
        last = resident_at_rest();
        first = first ? first : last;
        printf("%5ld s: %" PRIu64 " cycles, %zu MiB resident at rest\n", (long)(time(NULL) - start),
               read_stats().cycles, last / MIB);
        fflush(stdout);
        if (last > first + MOST_GROWTH)
            fail("memory at rest grew from %zu to %zu MiB", first / MIB, last / MIB);
    } while (time(NULL) - start < seconds);
    report();
    printf("\nNo violation or hang in %ld s on %d threads. Resident at rest: %zu MiB at first, %zu "
           "MiB at last.\n",
           (long)(time(NULL) - start), MOST_PLAYERS, first / MIB, last / MIB);
    return 0;
}
