/* What whole-program tests share. A scenario is a function that runs in a process of its own, and
 * passes if that process exits with status 0. */
#ifndef MAYFLY_TESTS_SCENARIO_H
#define MAYFLY_TESTS_SCENARIO_H

#include <mayfly.h>

#include <pthread.h>
#include <sys/types.h>

#ifdef __cplusplus
extern "C" {
#endif

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define COUNT(array) (sizeof(array) / sizeof *(array))
#define NOINLINE __attribute__((noinline))

/* The exit status of a scenario that the machine does not allow. */
enum { SKIPPED = 77 };

/* CMakeLists.txt finds these at the start of a line. */
#define SCENARIO(name)                                                                             \
    static void name(void);                                                                        \
    __attribute__((constructor)) static void add_##name(void)                                      \
    {                                                                                              \
        add_scenario(#name, name);                                                                 \
    }                                                                                              \
    static void name(void)

#define CHECK(condition) ((condition) ? (void)0 : fail(__FILE__, __LINE__, "%s", #condition))
/* The same, with a format for what was found. */
#define CHECK_THAT(condition, ...) ((condition) ? (void)0 : fail(__FILE__, __LINE__, __VA_ARGS__))

void add_scenario(const char *name, void (*run)(void));
int run_scenario(const char *name);
__attribute__((noreturn, format(printf, 3, 4))) void fail(const char *file, int line,
                                                          const char *format, ...);

/* For what docs/limits.md says that some configurations lack. */
bool has_extras(void);
bool is_static(void);
bool is_linked_first(void);
void skip_unless(bool possible);

/* A few linked objects whose loss check_treasure notices. */
void *new_treasure(uintptr_t key);
void check_treasure(const void *treasure, uintptr_t key);

/* Clears the dead part of the stack, runs cycles of both kinds, and reuses what they freed. */
void collect_hard(void);
/* A thread that runs cycles, one after another. */
void start_collecting(void);
void stop_collecting(void);
/* Spins until that thread has ended this many more. */
void await_cycles(unsigned count);

pthread_t start_thread(void *(*run)(void *), void *argument);
void *join_thread(pthread_t thread);
void expect_success(pid_t child);
/* All but the three standard ones. */
void close_other_descriptors(void);

double seconds(void);
/* Sleeps the whole time, whatever interrupts it. */
void rest(double duration);
/* A field of a file like /proc/self/status; sizes there are in KiB. */
size_t read_field(const char *path, const char *name);
size_t resident_bytes(void);

#ifdef __cplusplus
}
#endif

#endif
