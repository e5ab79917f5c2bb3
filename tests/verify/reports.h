/* Runs a program under the verifier in a child process, and looks at what it said. */
#ifndef MAYFLY_TESTS_REPORTS_H
#define MAYFLY_TESTS_REPORTS_H

#include "verify/stepping.h"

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
    bool one_line = strchr(outcome.said, '\n') == strrchr(outcome.said, '\n');
    cr_assert(outcome.status == 0 &&
                  (text ? one_line && strstr(outcome.said, text) : !*outcome.said),
              "status %d: %s", outcome.status, outcome.said);
}

/* Pins the object and makes it black. */
TEST_HELPER void *aged(void *object)
{
    mf_pin(object);
    mf_collect();
    return object;
}

#endif
