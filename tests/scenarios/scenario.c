/* The table of scenarios, and their common tools. */
#include "scenario.h"

#include "support/nodes.h"

#include <dlfcn.h>
#include <errno.h>
#include <sched.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { MOST_SCENARIOS = 256, TREASURE_NODES = 4 };

static struct {
    const char *name;
    void (*run)(void);
} scenarios[MOST_SCENARIOS];
static size_t scenario_count;

static pthread_t collecting_thread;
static atomic_bool collecting;
static atomic_uint collections;

void add_scenario(const char *name, void (*run)(void))
{
    CHECK(scenario_count < MOST_SCENARIOS);
    scenarios[scenario_count].name = name;
    scenarios[scenario_count++].run = run;
}

int run_scenario(const char *name)
{
    for (size_t i = 0; i < scenario_count; i++) {
        if (strcmp(scenarios[i].name, name) == 0) {
            scenarios[i].run();
            return EXIT_SUCCESS;
        }
    }
    fail(__FILE__, __LINE__, "there is no scenario \"%s\"", name);
}

void fail(const char *file, int line, const char *format, ...)
{
    int error = errno;
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s:%d: failed: %s (errno: %s)\n", file, line, text, strerror(error));
    _exit(EXIT_FAILURE);
}

bool has_extras(void)
{
#ifdef __GLIBC__
    const char *setting = getenv("MAYFLY_EXTRAS");
    return !setting || strcmp(setting, "0") != 0;
#else
    return false;
#endif
}

bool is_static(void)
{
    return !getauxval(AT_BASE);
}

bool is_linked_first(void)
{
    Dl_info sleeping, allocating;
    return is_static() || (dladdr(dlsym(RTLD_DEFAULT, "nanosleep"), &sleeping) &&
                           dladdr((void *)(uintptr_t)mf_collect, &allocating) &&
                           sleeping.dli_fbase == allocating.dli_fbase);
}

void skip_unless(bool possible)
{
    if (!possible)
        _exit(SKIPPED);
}

void *new_treasure(uintptr_t key)
{
    struct node *first = NULL;
    for (uintptr_t i = TREASURE_NODES; i--;) {
        struct node *node = new_node(key * TREASURE_NODES + i);
        mf_store(&node->left, first);
        first = node;
    }
    return first;
}

void check_treasure(const void *treasure, uintptr_t key)
{
    const struct node *node = treasure;
    for (uintptr_t i = 0; i < TREASURE_NODES; i++, node = node->left)
        CHECK_THAT(node && mf_base(node) == node && node->key == key * TREASURE_NODES + i,
                   "node %zu of treasure %zu is lost", (size_t)i, (size_t)key);
}

void collect_hard(void)
{
    clear_stack();
    mf_collect();
    for (uint64_t cycles = read_stats().cycles; read_stats().cycles == cycles;)
        churn(MIB);
    mf_collect();
}

static void *collect_on(void *unused)
{
    while (collecting) {
        churn(16 * KIB);
        mf_collect();
        collections++;
    }
    return unused;
}

void start_collecting(void)
{
    collecting = true;
    collecting_thread = start_thread(collect_on, NULL);
}

void stop_collecting(void)
{
    collecting = false;
    join_thread(collecting_thread);
}

void await_cycles(unsigned count)
{
    for (unsigned first = collections; collections - first <= count;)
        sched_yield();
}

pthread_t start_thread(void *(*run)(void *), void *argument)
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, run, argument) == 0);
    return thread;
}

void *join_thread(pthread_t thread)
{
    void *result;
    CHECK(pthread_join(thread, &result) == 0);
    return result;
}

void expect_success(pid_t child)
{
    int status;
    CHECK(child > 0 && waitpid(child, &status, 0) == child);
    CHECK_THAT(status == 0, "the child ended with status %#x", (unsigned)status);
}

/* musl has no closefrom. */
void close_other_descriptors(void)
{
    CHECK(syscall(SYS_close_range, 3, ~0U, 0) == 0);
}

double seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void rest(double duration)
{
    double end = seconds() + duration;
    struct timespec time = {(time_t)end, (long)((end - (double)(time_t)end) * 1e9)};
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &time, NULL) == EINTR)
        continue;
}

size_t read_field(const char *path, const char *name)
{
    FILE *file = fopen(path, "r");
    CHECK(file);
    char line[256];
    do
        CHECK_THAT(fgets(line, sizeof line, file), "%s has no %s", path, name);
    while (strncmp(line, name, strlen(name)) != 0);
    fclose(file);
    return strtoull(line + strlen(name) + 1, NULL, 10);
}

size_t resident_bytes(void)
{
    return read_field("/proc/self/status", "RssAnon") * KIB;
}
