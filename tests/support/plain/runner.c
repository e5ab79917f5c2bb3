/* Runs each test of a suite in a process of its own, as Criterion would. An argument that is no
 * option chooses the tests whose names contain it. */
#include "criterion/criterion.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { SKIPPED = 77 };

static struct plain_test *tests;
static bool has_failed;

void plain_add(struct plain_test *test)
{
    test->next = tests;
    tests = test;
}

void plain_report(const char *file, int line, const char *condition, const char *format, ...)
{
    char text[2048];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    dprintf(STDOUT_FILENO, "%s:%d: not %s%s\n", file, line, condition, text);
    has_failed = true;
}

void plain_end(void)
{
    exit(has_failed);
}

void plain_skip(void)
{
    exit(SKIPPED);
}

static void run_here(const struct plain_test *test)
{
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    for (const struct plain_test *each = tests; each; each = each->next) {
        if (each->run || strcmp(each->suite, test->suite) != 0)
            continue;
        alarm(each->timeout);
        if (each->init)
            each->init();
    }
    if (test->init)
        test->init();
    test->run();
    plain_end();
}

static bool passes(const struct plain_test *test)
{
    pid_t child = fork();
    if (!child)
        run_here(test);
    int status = -1;
    waitpid(child, &status, 0);
    bool skipped = WIFEXITED(status) && WEXITSTATUS(status) == SKIPPED;
    bool passed = test->signal ? WIFSIGNALED(status) && WTERMSIG(status) == test->signal : !status;
    if (!passed)
        dprintf(STDOUT_FILENO, "%s/%s: %s (status %#x)\n", test->suite, test->name,
                skipped ? "skipped" : "FAILED", (unsigned)status);
    return passed || skipped;
}

int main(int count, char **arguments)
{
    const char *wanted = count > 1 && *arguments[count - 1] != '-' ? arguments[count - 1] : "";
    unsigned tested = 0, failed = 0;
    for (const struct plain_test *test = tests; test; test = test->next) {
        if (test->run && strstr(test->name, wanted)) {
            tested++;
            failed += !passes(test);
        }
    }
    printf("Tested: %u | Failing: %u\n", tested, failed);
    return failed || !tested;
}
