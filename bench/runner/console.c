/* Tells the user, on stderr, of progress and of trouble. */
#include "console.h"

#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <unistd.h>

static void print(const char *ending_on_terminal, const char *format, va_list arguments)
{
    int error = errno; /* for %m */
    int on_terminal = isatty(STDERR_FILENO);
    fputs(on_terminal ? "\033[K" : "", stderr);
    errno = error;
    vfprintf(stderr, format, arguments); /* NOLINT(clang-analyzer-valist.Uninitialized) */
    fputs(on_terminal ? ending_on_terminal : "\n", stderr);
}

#define PRINT(ending_on_terminal, format)                                                          \
    va_list arguments;                                                                             \
    va_start(arguments, format);                                                                   \
    print(ending_on_terminal, format, arguments);                                                  \
    va_end(arguments)

void say(const char *format, ...)
{
    PRINT("\n", format);
}

void show_progress(const char *format, ...)
{
    PRINT("\r", format);
}

void quit(const char *format, ...)
{
    PRINT("\n", format);
    exit(2);
}

void *checked(void *allocation)
{
    if (!allocation)
        quit("out of memory");
    return allocation;
}

FILE *create_file(const char *path)
{
    FILE *file = fopen(path, "w");
    if (!file)
        quit("cannot create %s: %m", path);
    return file;
}

void finish_file(FILE *file, const char *path)
{
    if (ferror(file) | fclose(file))
        quit("cannot write %s: %m", path);
}
