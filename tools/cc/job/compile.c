/* Splits a compilation in three: clang parses and optimises, the pass inserts barriers, and clang
 * generates code with no more passes. */
#include "compile.h"

#include "../fail.h"
#include "../pass/module.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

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

int run_clang(const struct compiler *compiler, const struct words *job)
{
    struct words command = {0};
    add_word(&command, CLANG);
    add_list(&command, job->at);
    return compiler->main((int)command.count, (char **)command.at, environ);
}

static struct words front_end(const struct words *job, const char *output)
{
    struct words command = {0};
    for (size_t i = 0; i < job->count; i++)
        if (!is_code_action(job->at[i]))
            add_word(&command, job->at[i]);
    /* Not stdout, where some options print reports. */
    ADD_WORDS(&command, "-emit-llvm-bc", "-fno-temp-file", "-o", output);
    return command;
}

static struct words back_end(const struct words *job)
{
    struct words command = {0};
    size_t options = job->count - INPUT_WORDS;
    if (strcmp(job->at[options], "-x") != 0)
        fail("cannot find the source file among the arguments of %s -cc1", CLANG);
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

static int unnamed_file(void)
{
    int descriptor = memfd_create("bitcode", MFD_CLOEXEC);
    if (descriptor < 0)
        fail("cannot make a file for bitcode: %s", strerror(errno));
    return descriptor;
}

/* clang runs once in a process. Its driver reports a crash only if the job dies of the signal. */
static int run_clang_apart(const struct compiler *compiler, struct words job)
{
    int status;
    pid_t child = fork();
    if (child == 0)
        exit(run_clang(compiler, &job));
    if (child < 0 || TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0)
        fail("cannot run the compiler: %s", strerror(errno));
    if (WIFEXITED(status))
        return WEXITSTATUS(status);
    signal(WTERMSIG(status), SIG_DFL);
    raise(WTERMSIG(status));
    return 1;
}

int compile_with_barriers(const struct compiler *compiler, const struct words *job)
{
    const char *plain = formatted("/proc/self/fd/%d", unnamed_file());
    int status = run_clang_apart(compiler, front_end(job, plain));
    if (status)
        return status;
    int guarded = unnamed_file();
    insert_barriers(plain, formatted("%s/guards.bc", compiler->prefix),
                    has(job, "-O[2-9]") || has(job, "-Ofast"), guarded);
    struct words back = back_end(job);
    lseek(guarded, 0, SEEK_SET);
    dup2(guarded, STDIN_FILENO);
    return run_clang(compiler, &back);
}
