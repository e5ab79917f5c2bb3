/* Deep stacks and large globals. Roots have no barrier, so each round would have to read them
 * whole. Where the kernel tracks writes, a page of them is instead treated like a parked thread:
 * while it stays unwritten it is scanned once in a cycle, and after two cycles only in full ones.
 * That also lets one scan be spread over many calls. */
#ifndef MAYFLY_COLLECTOR_LARGE_ROOTS_H
#define MAYFLY_COLLECTOR_LARGE_ROOTS_H

#include "os/threads.h"

/* Less than this is scanned sooner than it is tracked. */
#define LARGE_ROOTS MIB

struct large_scan {
    os_range_fn *visit; /* shades */
    void *context;
    bool anonymous;        /* so pages that were never touched can be left out */
    size_t budget;         /* in bytes; it is counted down */
    struct os_stack stack; /* if the range is in this, it may grow into the rest */
    /* It adds the bytes that the next such cycle is likely to scan again. The pages by which a
     * stack has grown are not among them, so rarer cycles would save nothing on those. */
    size_t recurring;
};

/* Without this, all roots are scanned whole. */
void large_roots_allow_tracking(void);
/* For the asker, before the marking word changes. */
void large_roots_begin_cycle(bool full);
void large_roots_forget_after_fork(void);

/* Visits the parts of the range that need it, from its start, until the budget is spent. Returns
 * how far it came, or NULL if writes cannot be tracked. Safe in a signal handler. */
const char *large_roots_scan(const char *start, const char *end, struct large_scan *scan);

#endif
