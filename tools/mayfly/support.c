/* Fatal errors, memory and progress reports for the mayfly command. */
#include "support.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

static struct {
    bool enabled, on_screen;
    const char *stage;
    uint64_t total;
    double due;
} progress;

bool complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    progress_clear();
    fputs("mayfly: ", stderr);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it was started above */
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    return false;
}

void *need(void *allocation)
{
    if (!allocation) {
        complain("out of memory");
        exit(EXIT_FAILURE);
    }
    return allocation;
}

/* The searches jump about in arrays of gigabytes, where TLB misses would take most of the time.
 * The advice covers the whole mapping, since realloc cannot remap one that has been split. */
static void *with_huge_pages(void *array)
{
    size_t bytes = malloc_usable_size(array);
    if (bytes >= 32 << 20) {
        size_t lead = (uintptr_t)array % (size_t)getpagesize();
        madvise((char *)array - lead, lead + bytes, MADV_HUGEPAGE);
    }
    return array;
}

void *new_array(size_t count, size_t size)
{
    return with_huge_pages(need(calloc(count ? count : 1, size)));
}

void *resize_array(void *array, size_t count, size_t size)
{
    return with_huge_pages(need(reallocarray(array, count ? count : 1, size)));
}

char *new_text(const char *format, ...)
{
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return need(length < 0 ? NULL : text);
}

void append_text(char **text, const char *separator, const char *more)
{
    char *longer = *text ? new_text("%s%s%s", *text, separator, more) : new_text("%s", more);
    free(*text);
    *text = longer;
}

static double seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

void progress_enable(void)
{
    progress.enabled = true;
    progress.due = seconds() + 1;
}

void progress_stage(const char *name, uint64_t total)
{
    progress.stage = name;
    progress.total = total;
}

void progress_show(uint64_t done)
{
    if (!progress.enabled || seconds() < progress.due)
        return;
    progress_clear();
    progress.on_screen = isatty(STDERR_FILENO);
    progress.due = seconds() + (progress.on_screen ? 0.1 : 3);
    fprintf(stderr, "mayfly: %s", progress.stage);
    if (progress.total)
        fprintf(stderr, ", %.0f%%", 100 * (double)done / (double)progress.total);
    if (!progress.on_screen)
        fputc('\n', stderr);
}

void progress_clear(void)
{
    if (progress.on_screen)
        fputs("\r\033[K", stderr);
    progress.on_screen = false;
}
