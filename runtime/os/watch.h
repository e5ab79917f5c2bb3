/* Watches writes to pages of memory. The pages are read-only; when a write faults, its page is
 * opened for that one instruction, which the processor then runs alone. Only x86-64 can. */
#ifndef MAYFLY_OS_WATCH_H
#define MAYFLY_OS_WATCH_H

#include "os/system.h"

/* Both run in a signal handler of the writing thread. */
struct os_watcher {
    /* Is asked of each aligned word that a write changed, before the thread takes another
     * signal. */
    bool (*is_wrong)(const uintptr_t *word);
    /* Is then told of the first such word. The instruction ends at `next`, unless it repeats. */
    void (*report)(const uintptr_t *word, uintptr_t value, uintptr_t next);
};

/* Takes the faults in the range, and passes on all others. Call it again if the program may have
 * set a handler of its own. Returns false if the processor cannot. */
bool os_watch_start(const void *start, size_t bytes, const struct os_watcher *watcher);
/* Makes the whole pages of a range watched, or writable again. */
void os_watch_pages(void *start, size_t bytes, bool watched);

/* The kernel kills a thread that meets a watched page while it blocks the signals for that. Threads
 * call this now and then, and it unblocks them if anything is watched. */
void os_watch_admit_thread(void);

#endif
