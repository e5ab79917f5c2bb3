/* Fatal errors, memory and progress reports for the mayfly command. */
#ifndef MAYFLY_TOOL_SUPPORT_H
#define MAYFLY_TOOL_SUPPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { EXIT_USAGE = 2 };

/* Prints "mayfly: " and the message on stderr. Returns false, for callers to pass on. */
__attribute__((format(printf, 1, 2))) bool complain(const char *format, ...);

/* These end the program when there is no memory. */
void *need(void *allocation);
void *new_array(size_t count, size_t size); /* zeroed */
void *resize_array(void *array, size_t count, size_t size);
__attribute__((format(printf, 1, 2))) char *new_text(const char *format, ...);
/* `*text` starts as NULL, and the first part has no separator. */
void append_text(char **text, const char *separator, const char *more);

/* Makes room for `array[count]` in an array that grows only by this macro, one element at a time.
 * Its capacity is the next power of two, so it need not be kept. */
#define MAKE_ROOM(array, count)                                                                    \
    do {                                                                                           \
        if (!((count) & ((count)-1)))                                                              \
            (array) = resize_array(array, (count) ? 2 * (size_t)(count) : 1, sizeof *(array));     \
    } while (0)

/* Progress goes to stderr, once enabled and once the work has lasted a second. */
void progress_enable(void);
void progress_stage(const char *name, uint64_t total); /* a total of 0 is unknown */
void progress_show(uint64_t done);
void progress_clear(void);

static inline void progress_step(uint64_t done)
{
    if (done % (1 << 18) == 0)
        progress_show(done);
}

#endif
