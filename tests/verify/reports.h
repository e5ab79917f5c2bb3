/* Runs a program under the verifier in a child process, and looks at what it said. */
#ifndef MAYFLY_TESTS_REPORTS_H
#define MAYFLY_TESTS_REPORTS_H

#include "verify/stepping.h"

#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

struct outcome {
    int status;
    char said[4096];
};

TEST_HELPER struct outcome run_verified(void (*program)(void))
{
    FILE *log = tmpfile();
    pid_t child = fork();
    if (!child) {
        dup2(fileno(log), STDERR_FILENO);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        setenv("MAYFLY_VERIFY", "1", 1);
        program();
        _exit(0);
    }
    struct outcome outcome = {0};
    cr_assert(waitpid(child, &outcome.status, 0) == child);
    cr_assert(pread(fileno(log), outcome.said, sizeof outcome.said - 1, 0) >= 0);
    fclose(log);
    return outcome;
}

TEST_HELPER void expect_abort(void (*program)(void), const char *source, const char *cure)
{
    struct outcome outcome = run_verified(program);
    cr_assert(WIFSIGNALED(outcome.status) && WTERMSIG(outcome.status) == SIGABRT &&
                  strstr(outcome.said, source) && strstr(outcome.said, cure),
              "status %d: %s", outcome.status, outcome.said);
}

/* One warning that has `text` in it, or none at all if that is NULL. */
TEST_HELPER void expect_warning(void (*program)(void), const char *text)
{
    struct outcome outcome = run_verified(program);
    const char *first = strstr(outcome.said, "warning");
    bool only_one = first && !strstr(first + 1, "warning");
    cr_assert(outcome.status == 0 &&
                  (text ? only_one && strstr(outcome.said, text) : !*outcome.said),
              "status %d: %s", outcome.status, outcome.said);
}

#define PROGRAM(suite, name, check, ...)                                                           \
    static void name(void);                                                                        \
    Test(suite, name)                                                                              \
    {                                                                                              \
        check(name, __VA_ARGS__);                                                                  \
    }                                                                                              \
    static void name(void)
#define ABORTS(name, source, cure) PROGRAM(aborts, name, expect_abort, source, cure)
#define WARNS(name, text) PROGRAM(warns, name, expect_warning, text)
#define ACCEPTS(name) PROGRAM(accepts, name, expect_warning, NULL)

/* Pins the object and makes it black. */
TEST_HELPER void *aged(void *object)
{
    mf_pin(object);
    mf_collect();
    return object;
}

enum { STACK_BYTES = 2 << 20, STACK_ALIGNMENT = 64 << 10 };

/* The stack is a collected object, and is also the thread's argument. */
TEST_HELPER pthread_t start_thread_on(void *stack, void *(*run)(void *))
{
    pthread_attr_t attributes;
    pthread_t thread;
    if (pthread_attr_init(&attributes) ||
        pthread_attr_setstack(&attributes, aged(stack), STACK_BYTES) ||
        pthread_create(&thread, &attributes, run, stack))
        abort();
    pthread_attr_destroy(&attributes);
    return thread;
}

#endif
