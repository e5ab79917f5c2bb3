/* Applies the pacer to the running program: it measures cycles, and says when one is due. */
#ifndef MAYFLY_COLLECTOR_SCHEDULE_H
#define MAYFLY_COLLECTOR_SCHEDULE_H

#include "collector/pacer.h"
#include "collector/phase.h"

/* If `manual`, only requests start a cycle. */
void schedule_start(struct pacer_settings settings, unsigned cores, bool manual);

/* ---- With the cycle lock ---- */

/* Plans a young cycle in place of a full one, unless young cycles have been given up. */
void schedule_prefer_young(void);
/* Starts the clock, and returns the cycle's plan. */
struct plan schedule_begin(enum trigger trigger, bool must_be_full);
/* The young colour changes. */
void schedule_flip(void);
/* A round found this many of the program's threads running. */
void schedule_count_running(unsigned threads);
/* Adds its own measurements to the cycle's, and returns the plan for the next cycle. */
struct plan schedule_end(struct cycle_report *report);
/* Whether some thread is waiting for the running cycle. */
bool schedule_is_awaited(void);

void schedule_set_capacity(size_t bytes);
/* No cycle is due until as many calls of schedule_enable. */
void schedule_disable(void);

/* ---- From any thread ---- */

/* Returns false if cycles were not disabled. */
bool schedule_enable(void);
bool schedule_is_disabled(void);

void schedule_set_least_goal(size_t bytes);
bool schedule_is_manual(void);
enum trigger schedule_due(void);

/* Makes the planned cycle due now, unless one is running. */
void schedule_hasten(void);
/* Asks for a full cycle that begins after this call. Returns a ticket for it. */
uint64_t schedule_full(enum trigger trigger);
uint64_t schedule_fulls_begun(void);
bool schedule_has_served(uint64_t ticket);

/* Tells the grey trigger of young objects that the barrier shaded. Returns whether they took the
 * grey set past its threshold. */
bool schedule_count_grey(size_t objects);
void schedule_count_assist(size_t work);

/* How the running cycle stands against its plan. */
struct progress {
    bool full;
    uint64_t work_done, work_expected, debt;
    size_t overrun; /* bytes allocated past the runway */
    size_t slack;
};
struct progress schedule_progress(void);

/* What the last cycles showed. */
struct history {
    size_t live, goal;
    size_t ceiling; /* what may stay in memory, free blocks included */
    uint64_t full_ended_at, full_duration;
    unsigned fruitless_idle_cycles; /* in a row */
};
struct history schedule_history(void);

#endif
