/* A scenario in which each misuse must end in a message that names the call and the cause. */
#include "scenario.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void expect_message(void (*misuse)(void), const char *name, const char *cause)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    pid_t child = fork();
    if (!child) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(ends[1], STDERR_FILENO);
        misuse();
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    char text[512] = "";
    int status;
    CHECK_THAT(read(ends[0], text, sizeof text - 1) > 0, "%s says nothing", name);
    CHECK(waitpid(child, &status, 0) == child && status != 0);
    CHECK_THAT(strstr(text, name) && strstr(text, cause), "%s says: %s", name, text);
}

static void unpin_twice(void)
{
    void *object = mf_alloc(16);
    mf_pin(object);
    mf_unpin(object);
    mf_unpin(object);
}

static void resize_foreign_memory(void)
{
    static char foreign[16];
    mf_realloc(foreign, 32);
}

static void resize_from_the_middle(void)
{
    mf_realloc((char *)mf_alloc(64) + 16, 128);
}

static void remove_unknown_roots(void)
{
    mf_remove_roots(&errno);
}

static void initialise_late(void)
{
    mf_alloc(16);
    _exit(mf_init(NULL) == -1 && errno == EBUSY);
}

static void ask_for_a_tiny_heap(void)
{
    _exit(mf_init(&(struct mf_options){.heap_limit = 512}) == -1 && errno == EINVAL);
}

static void set_a_bad_variable(void)
{
    setenv("MAYFLY_HEAP_LIMIT", "plenty", 1);
    mf_alloc(16);
}

SCENARIO(misuse_is_named)
{
    expect_message(unpin_twice, "mf_unpin", "not pinned");
    expect_message(resize_foreign_memory, "mf_realloc", "not a collected object");
    expect_message(resize_from_the_middle, "mf_realloc", "not to its start");
    expect_message(remove_unknown_roots, "mf_remove_roots", "not the start of a range");
    expect_message(initialise_late, "mf_init", "too late");
    expect_message(ask_for_a_tiny_heap, "mf_init", "heap_limit");
    expect_message(set_a_bad_variable, "MAYFLY_HEAP_LIMIT=plenty", "a size");
}
