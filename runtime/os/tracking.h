/* Asks the kernel which pages of memory have been written since they were protected.
 * A write to a protected page, by the program or by the kernel, succeeds unseen and only lifts the
 * protection. All calls bypass the C library, so they work while other threads are stopped. */
#ifndef MAYFLY_OS_TRACKING_H
#define MAYFLY_OS_TRACKING_H

#include "os/system.h"

/* Optional. Called before the process has threads, it makes a later start quick. */
void os_tracking_prepare(void);
/* Returns false if the kernel cannot track the range, or may not be asked to. Then no page is
 * protected. One thread at a time may call this and the next three. */
bool os_tracking_start(const char *start, size_t bytes);
/* Tracks another range of whole pages too, until it is unmapped. */
bool os_tracking_add(const char *start, size_t bytes);
/* Gives back the descriptors, unless the program has closed them. The child of a fork must call it,
 * because they speak of its parent. */
void os_tracking_stop(void);

/* Visits the stretches of the range that are not protected, and protects them if asked to. Returns
 * false if tracking has ended, as it does when the program closes the descriptors. */
bool os_visit_written(const char *start, const char *end, bool protect, os_range_fn *visit,
                      void *context);

/* From any thread: spares the range the faults of its next writes. */
void os_unprotect(const char *start, const char *end);

#endif
