/* Warnings, fatal errors and the library's own printing. */
#include "common.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

static int log_fd = STDERR_FILENO;

#define DEFINE_PRINTER(name, fd)                                                                   \
    void name(const char *format, ...)                                                             \
    {                                                                                              \
        va_list arguments;                                                                         \
        va_start(arguments, format);                                                               \
        vdprintf(fd, format, arguments);                                                           \
        va_end(arguments);                                                                         \
    }

DEFINE_PRINTER(GC_printf, STDOUT_FILENO)
DEFINE_PRINTER(GC_err_printf, STDERR_FILENO)
DEFINE_PRINTER(GC_log_printf, GET(log_fd))

void GC_set_log_fd(int fd)
{
    SET(log_fd, fd);
}

static void print_warning(char *format, GC_word argument)
{
    GC_err_printf(format, argument);
}

DEFINE_SETTING(GC_warn_proc, warn_proc, print_warning);

/* NOLINTNEXTLINE(readability-non-const-parameter): the type is Boehm's */
void GC_ignore_warn_proc(char *format, GC_word argument)
{
    (void)format, (void)argument;
}

static void print_last_words(const char *message)
{
    if (message)
        GC_err_printf("mayfly: %s\n", message);
}

GC_abort_func GC_on_abort = print_last_words;
DEFINE_ACCESSORS(GC_abort_func, abort_func, GC_on_abort)

void die(const char *format, ...)
{
    char message[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    GC_get_abort_func()(message);
    abort();
}

void GC_abort_on_oom(void)
{
    GC_err_printf("mayfly: out of memory\n");
    GC_get_abort_func()(NULL);
    exit(1);
}
