/* How the driver gives up. */
#ifndef MAYFLY_CC_FAIL_H
#define MAYFLY_CC_FAIL_H

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static inline __attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...)
{
    va_list values;
    va_start(values, format);
    fputs("mayfly-cc: error: ", stderr);
    vfprintf(stderr, format, values); /* NOLINT(clang-analyzer-valist.Uninitialized) */
    fputc('\n', stderr);
    va_end(values);
    exit(1);
}

static inline void *allocated(void *memory)
{
    if (!memory)
        fail("out of memory");
    return memory;
}

#endif
