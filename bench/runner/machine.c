/* Describes the machine, and reads how its time was spent. */
#include "machine.h"

#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/times.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console.h"

/* Finds the first line that starts with `label`, and returns what follows it; or "". */
static char *text_after(const char *path, const char *label)
{
    static char line[512];
    FILE *file = fopen(path, "r");
    if (!file)
        quit("cannot read %s: %m", path);
    char *found = NULL;
    while (!found && fgets(line, sizeof line, file))
        if (strncmp(line, label, strlen(label)) == 0)
            found = line + strlen(label) + strspn(line + strlen(label), "\t :");
    fclose(file);
    return found ? strsep(&found, "\n") : "";
}

struct machine_time machine_time(void)
{
    enum { USER, NICE, SYSTEM, STEAL = 7, COLUMNS };
    double ticks[COLUMNS], per_second = (double)sysconf(_SC_CLK_TCK);
    char *next = text_after("/proc/stat", "cpu ");
    for (int column = 0; column < COLUMNS; column++)
        ticks[column] = strtod(next, &next);
    struct tms ours;
    times(&ours);
    double others = ticks[USER] + ticks[NICE] + ticks[SYSTEM] -
                    (double)(ours.tms_utime + ours.tms_stime + ours.tms_cutime + ours.tms_cstime);
    return (struct machine_time){ticks[STEAL] / per_second, others / per_second};
}

static unsigned machine_cores(void)
{
    cpu_set_t cores;
    return sched_getaffinity(0, sizeof cores, &cores) ? 1 : (unsigned)CPU_COUNT(&cores);
}

double machine_gib(void)
{
    return (double)sysconf(_SC_PHYS_PAGES) * (double)sysconf(_SC_PAGESIZE) / (1 << 30);
}

json_t *machine_description(void)
{
    struct utsname system;
    uname(&system);
    const char *model = text_after("/proc/cpuinfo", "model name");
    return json_sprintf("%s, %u cores, %.0f GiB, %s %s", *model ? model : system.machine,
                        machine_cores(), machine_gib(), system.sysname, system.release);
}

/* In a child, since the programs that this process starts inherit its peak. */
void machine_pretouch(unsigned mib)
{
    int status = 0;
    pid_t child = fork();
    if (child == 0)
        _exit(mmap(NULL, (size_t)mib << 20, PROT_READ | PROT_WRITE,
                   MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0) == MAP_FAILED);
    if (child < 0 || waitpid(child, &status, 0) < 0 || status)
        quit("cannot touch %u MiB", mib);
}
