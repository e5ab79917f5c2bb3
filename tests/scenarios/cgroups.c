/* Reads limits from made-up cgroup trees. */
#include "os/limits.h"
#include "os/system.h"

#include <criterion/criterion.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static char root[] = "cgroups-XXXXXX";

static void make_root(void)
{
    cr_assert(mkdtemp(root));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place)
{
    (void)status, (void)kind, (void)place;
    return remove(path);
}

static void remove_root(void)
{
    nftw(root, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void put(const char *name, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", root, name);
    for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = 0;
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    cr_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void expect_limits(size_t memory, unsigned cores)
{
    struct os_limits limits = os_read_limits(root);
    cr_assert_eq(limits.memory, memory);
    cr_assert_eq(limits.cores, cores);
}

TestSuite(cgroups, .init = make_root, .fini = remove_root, .timeout = 60);

Test(cgroups, version_2_takes_the_least_of_all_ancestors)
{
    put("proc/self/cgroup", "0::/outer/inner\n");
    put("sys/fs/cgroup/outer/memory.max", "104857600\n");
    put("sys/fs/cgroup/outer/inner/memory.max", "max\n");
    put("sys/fs/cgroup/outer/inner/cpu.max", "50000 100000\n");
    expect_limits(100 * MIB, 1);
    put("sys/fs/cgroup/outer/inner/memory.high", "52428800\n");
    expect_limits(50 * MIB, 1);
}

Test(cgroups, version_1_in_a_container_that_sees_its_group_at_the_top)
{
    put("proc/self/cgroup", "5:memory:/docker/a:b\n4:cpu,cpuacct:/docker/a:b\n0::/\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "104857600\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "100000\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "100000\n");
    expect_limits(100 * MIB, 1);
}

Test(cgroups, no_limit_and_nonsense_leave_the_machines)
{
    struct os_limits machine = os_read_limits(root);
    put("proc/self/cgroup", "\nnonsense\n1:memory\n5:memory:/\n4:cpu:/\n0::/\n");
    put("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
    put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
    put("sys/fs/cgroup/cpu.max", "max 100000\n");
    put("sys/fs/cgroup/memory.max", "");
    expect_limits(machine.memory, machine.cores);
}
