/* The timeline that MAYFLY_TRACE asks for, in the Chrome trace format. Events wait in a lock-free
 * ring until some thread flushes it, and after every flush the file is whole JSON.
 *
 * All but timeline_file_start are safe in a signal handler, and do nothing unless a timeline has
 * started. The strings must be literals that JSON need not escape. Times come from os_now. */
#ifndef MAYFLY_COLLECTOR_TIMELINE_FILE_H
#define MAYFLY_COLLECTOR_TIMELINE_FILE_H

#include "os/system.h"

/* If it cannot, it says why and the program runs on. */
void timeline_file_start(const char *path_pattern);
bool timeline_file_is_on(void);

/* On the calling thread's track. */
void timeline_file_thread_span(const char *name, uint64_t start, uint64_t end);
/* On the track of cycles and phases. `trigger` may be NULL. */
void timeline_file_cycle_span(const char *name, const char *trigger, uint64_t start, uint64_t end);
void timeline_file_counter(const char *name, uint64_t time, uint64_t value);

/* Never waits: if another thread is flushing, the events stay for the next flush. */
void timeline_file_flush(void);

#endif
