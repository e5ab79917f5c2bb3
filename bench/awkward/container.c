/* A program whose live data and other memory nearly fill its cgroup. The limit is a mock in a
 * private mount namespace, so nothing is killed: a peak above it counts as a failure. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "awkward.h"
#include "memory.h"

#define CGROUPS "/sys/fs/cgroup"

enum { MIB = 1 << 20 };

static bool write_limit(const char *path, size_t bytes)
{
    FILE *file = fopen(path, "w");
    return file && (fprintf(file, "%zu\n", bytes) < 0) + fclose(file) == 0;
}

/* It holds for this thread and those that it starts, so it must come before the first allocation.
 */
static void mock_limit(size_t bytes)
{
    if (unshare(CLONE_NEWNS) || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) ||
        mount("mock", CGROUPS, "tmpfs", 0, NULL) || mkdir(CGROUPS "/memory", 0755) ||
        !write_limit(CGROUPS "/memory/memory.limit_in_bytes", bytes) ||
        !write_limit(CGROUPS "/memory.max", bytes))
        skip("only root may mock a cgroup's limit");
}

void run_container(struct thread *thread)
{
    size_t limit = live_share(thread, 240 * MIB) + 16 * MIB, other = live_share(thread, 60 * MIB);
    mock_limit(limit);
    char *volatile block = malloc(other);
    memset(block, 1, other);
    struct shelf shelf = fill_shelf(live_share(thread, 150 * MIB));
    size_t replacements = thread->operations = 2 * shelf.count;
    start_timing(thread);
    churn_shelf(thread, &shelf, replacements);
    stop_timing(thread);
    check_shelf(thread, &shelf);
    thread->failures = peak_mib() * MIB > (double)limit;
    free(block);
}
