/* Runs other programs and collects what they print. */
#include "process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "console.h"

enum { PATIENCE_S = 600 };

/* The setting comes first, because getenv takes the first match. */
static char **environment_with(const char *setting)
{
    size_t count = 0;
    while (environ[count])
        count++;
    char **variables = checked(calloc(count + 2, sizeof *variables));
    variables[0] = (char *)setting;
    memcpy(variables + (setting != NULL), environ, count * sizeof *variables);
    return variables;
}

static int spawn(pid_t *child, const char *const *argv, const char *setting, int output)
{
    char **variables = environment_with(setting);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int error = posix_spawnp(child, argv[0], &actions, NULL, (char *const *)argv, variables);
    posix_spawn_file_actions_destroy(&actions);
    free(variables);
    return error;
}

static char *read_all(int input, pid_t child)
{
    char *text, buffer[4096];
    size_t length;
    FILE *stream = checked(open_memstream(&text, &length));
    for (ssize_t got = 1; got > 0;) {
        if (poll(&(struct pollfd){input, POLLIN, 0}, 1, PATIENCE_S * 1000) == 0) {
            say("killing a program that was silent for %d s", PATIENCE_S);
            kill(child, SIGKILL);
            break;
        }
        got = read(input, buffer, sizeof buffer);
        fwrite(buffer, 1, got > 0 ? (size_t)got : 0, stream);
    }
    fclose(stream);
    return text;
}

static bool ends_well(pid_t child, const char *name)
{
    int status = 0;
    waitpid(child, &status, 0);
    if (WIFSIGNALED(status))
        say("%s: %s", name, strsignal(WTERMSIG(status)));
    else if (status)
        say("%s: exit status %d", name, WEXITSTATUS(status));
    return status == 0;
}

char *process_output(const char *const *argv, const char *setting)
{
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC))
        quit("cannot make a pipe: %m");
    int error = spawn(&child, argv, setting, ends[1]);
    close(ends[1]);
    char *text = error ? NULL : read_all(ends[0], child);
    close(ends[0]);
    if (error)
        say("cannot run %s: %s", argv[0], strerror(error));
    else if (ends_well(child, argv[0]))
        return text;
    free(text);
    return NULL;
}

bool process_succeeds(const char *const *argv)
{
    char *output = process_output(argv, NULL);
    bool succeeded = output != NULL;
    free(output);
    return succeeded;
}

bool process_is_on_path(const char *program)
{
    const char *const argv[] = {"sh", "-c", "command -v \"$0\" || true", program, NULL};
    char *path = process_output(argv, NULL);
    bool found = path && *path;
    free(path);
    return found;
}
