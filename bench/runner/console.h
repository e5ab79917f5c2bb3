/* Tells the user, on stderr, of progress and of trouble. */
#ifndef BENCH_CONSOLE_H
#define BENCH_CONSOLE_H

#include <stdio.h>

#define PRINTF_LIKE __attribute__((format(printf, 1, 2)))

PRINTF_LIKE void say(const char *format, ...);
/* On a terminal, the next message replaces this one. */
PRINTF_LIKE void show_progress(const char *format, ...);
PRINTF_LIKE _Noreturn void quit(const char *format, ...);

/* These quit if they fail. */
void *checked(void *allocation) __attribute__((returns_nonnull));
FILE *create_file(const char *path);
void finish_file(FILE *file, const char *path);

#endif
