/* Runs part of a test in a process of its own, to see how it ends and what it says. */
#ifndef MAYFLY_TESTS_CHILD_H
#define MAYFLY_TESTS_CHILD_H

#include <criterion/criterion.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { ABORTED = 128 + SIGABRT };

/* Returns what the child wrote to stderr, until the next call. Its status is as a shell gives it.
 * The caller must not have started the collector, and `run` must not use Criterion. */
static inline const char *run_child(int (*run)(void), int *status)
{
    static char text[64 * 1024];
    FILE *errors = tmpfile();
    cr_assert(errors);
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(fileno(errors), STDERR_FILENO);
        _exit(run());
    }
    cr_assert(child > 0 && waitpid(child, status, 0) == child);
    *status = WIFSIGNALED(*status) ? 128 + WTERMSIG(*status) : WEXITSTATUS(*status);
    rewind(errors);
    text[fread(text, 1, sizeof text - 1, errors)] = '\0';
    fclose(errors);
    return text;
}

static inline const char *expect_child(int (*run)(void), int wanted_status, const char *words)
{
    int status;
    const char *text = run_child(run, &status);
    cr_expect(status == wanted_status && strstr(text, words),
              "expected status %d and \"%s\", found status %d and \"%s\"", wanted_status, words,
              status, text);
    return text;
}

#endif
