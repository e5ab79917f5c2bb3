/* Splits a compilation into three processes that start together, joined by pipes:
 *
 *     clang (parse, optimise)  |  insert-barriers  |  clang (generate code, no more passes) */
#include "compile.h"

#include "../fail.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_END, WRITE_END };
enum { INPUT_WORDS = 3 }; /* a job ends with -x LANGUAGE FILE */

static bool is_code_action(const char *word)
{
    return MATCHES(word, "-emit-obj", "-S", "-emit-llvm", "-emit-llvm-bc");
}

static bool has(const struct words *job, const char *pattern)
{
    for (size_t i = 0; i < job->count; i++)
        if (MATCHES(job->at[i], pattern))
            return true;
    return false;
}

bool generates_code(const struct words *job)
{
    if (job->count <= INPUT_WORDS || strcmp(job->at[0], "-cc1") != 0)
        return false;
    /* -save-temps writes unoptimised bitcode, which a later job compiles. */
    if (has(job, "-emit-llvm-bc") && has(job, "-disable-llvm-passes"))
        return false;
    for (size_t i = 0; i < job->count; i++)
        if (is_code_action(job->at[i]))
            return true;
    return false;
}

static struct words front_end(const struct words *job, int output)
{
    struct words command = {0};
    add_word(&command, CLANG);
    for (size_t i = 0; i < job->count; i++)
        if (!is_code_action(job->at[i]))
            add_word(&command, job->at[i]);
    /* Not stdout, where some options print reports. */
    ADD_WORDS(&command, "-emit-llvm-bc", "-o", formatted("/proc/self/fd/%d", output));
    return command;
}

static struct words barrier_pass(const struct layout *layout, const struct words *job)
{
    struct words command = {0};
    ADD_WORDS(&command, formatted("%s/insert-barriers", layout->prefix),
              formatted("%s/guards.ll", layout->prefix));
    if (has(job, "-O[2-9]") || has(job, "-Ofast"))
        add_word(&command, "--inline");
    return command;
}

static struct words back_end(const struct words *job)
{
    struct words command = {0};
    size_t options = job->count - INPUT_WORDS;
    if (strcmp(job->at[options], "-x") != 0)
        fail("cannot find the source file among the arguments of %s -cc1", CLANG);
    add_word(&command, CLANG);
    for (size_t i = 0; i < options; i++) {
        /* The front end has written these files. */
        if (MATCHES(job->at[i], "-serialize-diagnostic-file", "-opt-record-file"))
            i++;
        else
            add_word(&command, job->at[i]);
    }
    ADD_WORDS(&command, "-disable-llvm-passes", "-Wno-unknown-warning-option", "-x", "ir", "-");
    return command;
}

static void open_pipe(int ends[2])
{
    if (pipe2(ends, O_CLOEXEC))
        fail("cannot make a pipe: %s", strerror(errno));
}

/* The command reads `input` as its stdin, and has `output` as its descriptor `output_as`. */
static pid_t start(struct words command, int input, int output, int output_as)
{
    pid_t child;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, output, output_as);
    int error = posix_spawn(&child, command.at[0], &actions, NULL, as_argv(&command), environ);
    if (error)
        fail("cannot run %s: %s", command.at[0], strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

static int await(pid_t child)
{
    int status;
    while (waitpid(child, &status, 0) < 0)
        if (errno != EINTR)
            fail("cannot wait for the compiler: %s", strerror(errno));
    return status;
}

/* clang's driver reports a job's crash only if the job dies of the signal. */
static int as_exit_status(int status)
{
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    raise(WTERMSIG(status));
    return 1;
}

int compile_with_barriers(const struct layout *layout, const struct words *job)
{
    int plain[2], guarded[2];
    open_pipe(plain);
    open_pipe(guarded);
    pid_t front =
        start(front_end(job, plain[WRITE_END]), STDIN_FILENO, plain[WRITE_END], plain[WRITE_END]);
    pid_t pass =
        start(barrier_pass(layout, job), plain[READ_END], guarded[WRITE_END], STDOUT_FILENO);
    pid_t back = start(back_end(job), guarded[READ_END], STDOUT_FILENO, STDOUT_FILENO);
    close(plain[READ_END]);
    close(guarded[READ_END]);

    /* A stage sees the end of its input only once the stage before it has succeeded, so that one
     * error gives one message and no output. */
    const pid_t stages[] = {front, pass, back};
    const int outputs[] = {plain[WRITE_END], guarded[WRITE_END]};
    int status = 0;
    for (size_t i = 0; i < sizeof stages / sizeof *stages; i++) {
        if (status) {
            kill(stages[i], SIGKILL);
            await(stages[i]);
        } else if ((status = await(stages[i])) == 0 && stages[i] != back) {
            close(outputs[i]);
        }
    }
    return as_exit_status(status);
}
