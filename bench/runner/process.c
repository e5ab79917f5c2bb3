/* Runs other programs and collects what they print. */
#include "process.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"

enum { PATIENCE_S = 600 };

void add_words(struct command *command, const struct command *more)
{
    size_t count = 0;
    while (command->words[count])
        count++;
    for (const char *const *word = more->words; *word; word++) {
        if (count == MOST_WORDS - 1)
            quit("a command is too long");
        command->words[count++] = *word;
    }
}

/* The settings come first in the environment, because getenv takes the first match. */
static int spawn(pid_t *child, const char *const *settings, const char *const *argv, int output)
{
    size_t inherited = 0, own = (size_t)(argv - settings);
    while (environ[inherited])
        inherited++;
    char **variables = checked(calloc(own + inherited + 1, sizeof *variables));
    memcpy(variables, settings, own * sizeof *variables);
    memcpy(variables + own, environ, inherited * sizeof *variables);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
    int error = posix_spawnp(child, argv[0], &actions, NULL, (char *const *)argv, variables);
    posix_spawn_file_actions_destroy(&actions);
    free(variables);
    return error;
}

static char *read_all(int input, pid_t child)
{
    char *text, buffer[1 << 16];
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

static double seconds(struct timeval time)
{
    return (double)time.tv_sec + (double)time.tv_usec / 1e6;
}

static bool ends_well(pid_t child, const char *name, uint64_t start_ns, struct usage *usage)
{
    int status = 0;
    struct rusage used = {0};
    wait4(child, &status, 0, &used);
    if (usage)
        *usage = (struct usage){(double)(now_ns() - start_ns) / 1e9,
                                seconds(used.ru_utime) + seconds(used.ru_stime),
                                (double)used.ru_maxrss / 1024};
    if (WIFSIGNALED(status))
        say("%s: %s", name, strsignal(WTERMSIG(status)));
    else if (status)
        say("%s: exit status %d", name, WEXITSTATUS(status));
    return status == 0;
}

char *process_output(const struct command *command, struct usage *usage)
{
    const char *const *argv = command->words;
    while (argv[0][strspn(argv[0], "ABCDEFGHIJKLMNOPQRSTUVWXYZ_")] == '=')
        argv++;
    uint64_t start_ns = now_ns();
    int ends[2];
    pid_t child;
    if (pipe2(ends, O_CLOEXEC))
        quit("cannot make a pipe: %m");
    int error = spawn(&child, command->words, argv, ends[1]);
    close(ends[1]);
    char *text = error ? NULL : read_all(ends[0], child);
    close(ends[0]);
    if (error)
        say("cannot run %s: %s", argv[0], strerror(error));
    else if (ends_well(child, argv[0], start_ns, usage))
        return text;
    free(text);
    return NULL;
}

bool process_succeeds(const struct command *command)
{
    char *output = process_output(command, NULL);
    bool succeeded = output != NULL;
    free(output);
    return succeeded;
}

bool process_is_on_path(const char *program)
{
    char *path = process_output(&COMMAND("sh", "-c", "command -v \"$0\" || true", program), NULL);
    bool found = path && *path;
    free(path);
    return found;
}
