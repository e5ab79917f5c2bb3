/* Address space and the pages behind it. */
#ifndef MAYFLY_OS_MEMORY_H
#define MAYFLY_OS_MEMORY_H

#include "os/system.h"

#define HUGE_PAGE (2 * MIB)

static inline size_t round_up(size_t value, size_t power_of_two)
{
    return (value + power_of_two - 1) & ~(power_of_two - 1);
}

static inline size_t round_down(size_t value, size_t power_of_two)
{
    return value & ~(power_of_two - 1);
}

size_t os_page_bytes(void);

/* Address space, aligned to a huge page. Until it is committed it cannot be used, and costs
 * nothing: it is not charged, locked into memory or written to a core file. */
void *os_reserve(size_t bytes);
/* Zeroed, writable memory that does not come from malloc. Both return NULL on failure. */
void *os_map(size_t bytes);
void os_unmap(void *start, size_t bytes);
/* Lets the verifier tell a mapping from the program's, as os_map does. Safe in a signal handler. */
void os_mark_as_own(void *start, size_t bytes);

/* Lets reserved pages be read, as zeros. */
bool os_allow_reading(void *start, size_t bytes);
/* Makes every page that the range touches writable. */
bool os_commit(void *start, size_t bytes);
/* The same, and executable too. */
bool os_commit_for_code(void *start, size_t bytes);
/* Gives back the pages that lie wholly inside the range; they then read as zero. Returns false if
 * some stay as they were, as they do when the program has locked them. */
bool os_release(void *start, size_t bytes);
/* Faults pages in without changing what they hold, even while others write to them. */
void os_touch(void *start, size_t bytes);
void os_use_huge_pages(void *start, size_t bytes, bool wanted);

/* In doubt, it is true of whatever can be read. Safe in a signal handler. */
bool os_is_mapped(const void *address);

enum { OS_SMALLEST_PAGE = 4096 };
/* Copies from within one page, or returns false if that cannot be read. Where the system allows,
 * it is safe even if another thread unmaps the page meanwhile. */
bool os_copy_if_readable(void *to, const void *from, size_t bytes);

/* Visits the range, leaving out pages that were never touched, where that can be told. The range
 * must be anonymous memory. Safe in a signal handler. */
void os_visit_touched(const char *start, const char *end, os_range_fn *visit, void *context);

#endif
