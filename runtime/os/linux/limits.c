/* Reads the limits of the machine, the process and its cgroups, version 1 or 2. */
#include "os/limits.h"

#include "os/cpu.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static struct os_cores cores_at_load;

static bool read_main_mask(struct os_cores *cores)
{
    *cores = (struct os_cores){0};
    return os_syscall(SYS_sched_getaffinity, getpid(), sizeof *cores, (long)cores, 0, 0, 0) > 0;
}

static unsigned count_cores(const struct os_cores *cores)
{
    return (unsigned)CPU_COUNT_S(sizeof *cores, cores->sets);
}

__attribute__((constructor(101))) static void note_cores_at_load(void)
{
    read_main_mask(&cores_at_load);
}

/* Only threads have masks. The main thread's speaks for the process, unless it has since been
 * pinned to one core, as a program does that gives each thread its own. */
bool os_read_cores(struct os_cores *cores)
{
    if (!read_main_mask(cores))
        return false;
    if (count_cores(cores) == 1 && count_cores(&cores_at_load) > 1)
        *cores = cores_at_load;
    return true;
}

/* The positive numbers at the start of a file; 0 for each that is absent, "max" or -1. */
struct numbers {
    size_t first, second;
};

static struct numbers read_numbers(const char *directory, const char *name)
{
    static char path[PATH_MAX + 32];
    char text[64] = "";
    snprintf(path, sizeof path, "%s/%s", directory, name);
    FILE *file = fopen(path, "re");
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = 0;
        fclose(file);
    }
    char *rest;
    long long first = strtoll(text, &rest, 10);
    long long second = strtoll(rest, NULL, 10);
    return (struct numbers){(size_t)MAX(first, 0), (size_t)MAX(second, 0)};
}

static void limit_memory(struct os_limits *limits, const char *directory, const char *name)
{
    size_t bytes = read_numbers(directory, name).first;
    if (bytes)
        limits->memory = MIN(limits->memory, bytes);
}

static void limit_cores(struct os_limits *limits, size_t quota, size_t period)
{
    if (quota && period)
        limits->cores = (unsigned)MIN(limits->cores, (quota + period - 1) / period);
}

static void read_unified(struct os_limits *limits, const char *directory)
{
    limit_memory(limits, directory, "memory.max");
    limit_memory(limits, directory, "memory.high");
    struct numbers cpu = read_numbers(directory, "cpu.max");
    limit_cores(limits, cpu.first, cpu.second);
}

static void read_memory_controller(struct os_limits *limits, const char *directory)
{
    limit_memory(limits, directory, "memory.limit_in_bytes");
}

static void read_cpu_controller(struct os_limits *limits, const char *directory)
{
    size_t quota = read_numbers(directory, "cpu.cfs_quota_us").first;
    if (quota)
        limit_cores(limits, quota, read_numbers(directory, "cpu.cfs_period_us").first);
}

/* Every ancestor's limit binds too, and a container sees its own group at the top. */
static void climb(struct os_limits *limits, const char *root, const char *controller,
                  const char *group, void (*read_group)(struct os_limits *, const char *))
{
    static char directory[PATH_MAX];
    int top = snprintf(directory, sizeof directory, "%s/sys/fs/cgroup%s", root, controller);
    snprintf(directory + top, sizeof directory - (size_t)top, "%s", group[1] ? group : "");
    for (;;) {
        read_group(limits, directory);
        char *slash = strrchr(directory + top, '/');
        if (!slash)
            return;
        *slash = 0;
    }
}

/* A line is "id:controller,controller:/group"; version 2 names no controller. */
static void read_membership(struct os_limits *limits, const char *root, char *line)
{
    strsep(&line, ":");
    char *controllers = strsep(&line, ":");
    const char *group = strsep(&line, "\n");
    if (!group || *group != '/')
        return;
    for (const char *name; (name = strsep(&controllers, ","));) {
        if (!*name)
            climb(limits, root, "", group, read_unified);
        else if (strcmp(name, "memory") == 0)
            climb(limits, root, "/memory", group, read_memory_controller);
        else if (strcmp(name, "cpu") == 0)
            climb(limits, root, "/cpu", group, read_cpu_controller);
    }
}

struct os_limits os_read_limits(const char *root)
{
    struct rlimit address_space = {RLIM_INFINITY, RLIM_INFINITY};
    getrlimit(RLIMIT_AS, &address_space);
    struct os_cores cores;
    struct os_limits limits = {
        .memory = (size_t)sysconf(_SC_PHYS_PAGES) * (size_t)sysconf(_SC_PAGESIZE),
        .address_space = address_space.rlim_cur,
        .cores = os_read_cores(&cores) ? count_cores(&cores)
                                       : (unsigned)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1),
    };

    static char line[PATH_MAX];
    snprintf(line, sizeof line, "%s/proc/self/cgroup", root);
    FILE *file = fopen(line, "re");
    if (file) {
        while (fgets(line, sizeof line, file))
            read_membership(&limits, root, line);
        fclose(file);
    }
    return limits;
}

size_t os_anonymous_memory(void)
{
    char text[128] = "";
    long file =
        os_syscall(SYS_openat, AT_FDCWD, (long)"/proc/self/statm", O_RDONLY | O_CLOEXEC, 0, 0, 0);
    if (file < 0)
        return 0;
    os_syscall(SYS_read, file, (long)text, sizeof text - 1, 0, 0, 0);
    os_syscall(SYS_close, file, 0, 0, 0, 0, 0);
    /* Counts of pages: all, those that are resident, and those of them that have a file. */
    char *rest;
    strtoull(text, &rest, 10);
    size_t resident = strtoull(rest, &rest, 10), of_files = strtoull(rest, NULL, 10);
    return subtract(resident, of_files) * (size_t)sysconf(_SC_PAGESIZE);
}
