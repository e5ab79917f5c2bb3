/* Runs other programs and collects what they print. */
#ifndef BENCH_PROCESS_H
#define BENCH_PROCESS_H

#include <stdbool.h>

enum { MOST_WORDS = 32 };

/* As in the shell, words of the form NAME=value may come first. The program is found on PATH. */
struct command {
    const char *words[MOST_WORDS]; /* ends with NULL */
};
#define COMMAND(...) ((struct command){{__VA_ARGS__}})

void add_words(struct command *command, const struct command *more);
#define ADD_WORDS(command, ...) add_words(command, &COMMAND(__VA_ARGS__))

struct usage {
    double wall_s, cpu_s, peak_mib;
};

/* Returns the command's output, to be freed; or says why it failed and returns NULL. `usage` may be
 * NULL. */
char *process_output(const struct command *command, struct usage *usage);

/* The same, for a program whose output is of no use. */
bool process_succeeds(const struct command *command);

bool process_is_on_path(const char *program);

#endif
