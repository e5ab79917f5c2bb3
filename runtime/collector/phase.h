/* Where the cycle stands, for those who take its steps and those who only look on. */
#ifndef MAYFLY_COLLECTOR_PHASE_H
#define MAYFLY_COLLECTOR_PHASE_H

/* The steps are those of docs/design.md. */
enum phase {
    PHASE_IDLE,
    PHASE_DISARM, /* step 1 */
    PHASE_DROP,
    PHASE_ARM,   /* step 2 */
    PHASE_FLIP,  /* step 3 */
    PHASE_ROOTS, /* step 4 */
    PHASE_MARK,
    PHASE_RESCAN, /* step 5 */
    PHASE_GLOBALS,
    PHASE_STOP, /* under plain stores, these two and PHASE_MARK take the place of steps 1 to 5 */
    PHASE_WRITTEN,
    PHASE_CLEAR, /* step 6 */
    PHASE_SWEEP,
};

/* Why a cycle begins. */
enum trigger { TRIGGER_NONE, TRIGGER_GREY, TRIGGER_HEAP, TRIGGER_IDLE, TRIGGER_REQUEST };

enum phase cycle_phase(void);
/* For cycle.c alone, with the cycle lock. */
void cycle_set_phase(enum phase phase);

/* The observer is called before a cycle changes any colour, before it clears anything weak, and
 * before its sweep. */
enum cycle_point { CYCLE_BEGINS, CLEARING_BEGINS, SWEEP_BEGINS };
void cycle_observe(void (*observer)(enum cycle_point point));
/* Calls the cycle's observer, if it has one. */
void cycle_tell_observer(enum cycle_point point);

#endif
