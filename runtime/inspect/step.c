/* Takes a cycle forward by hand, in the smallest steps that it has. */
#include <mayfly/inspect.h>

#include "collector/assist.h"
#include "collector/cycle.h"
#include "collector/schedule.h"
#include "grey/marker.h"
#include "heap/sweep.h"
#include "mutator/start.h"
#include "threads/thread.h"

#define NAP (50 * MICROSECOND)

enum mf_phase mf_current_phase(void)
{
    static const enum mf_phase shown[] = {
        [PHASE_IDLE] = MF_IDLE,          [PHASE_DISARM] = MF_WHITENING,
        [PHASE_DROP] = MF_WHITENING,     [PHASE_ARM] = MF_SHADING_ROOTS,
        [PHASE_FLIP] = MF_SHADING_ROOTS, [PHASE_ROOTS] = MF_SHADING_ROOTS,
        [PHASE_MARK] = MF_MARKING,       [PHASE_RESCAN] = MF_RESCANNING,
        [PHASE_GLOBALS] = MF_RESCANNING, [PHASE_CLEAR] = MF_SWEEPING,
        [PHASE_STOP] = MF_RESCANNING,    [PHASE_WRITTEN] = MF_RESCANNING,
        [PHASE_SWEEP] = MF_SWEEPING};
    return shown[cycle_phase()];
}

static void begin_full(void)
{
    schedule_full(TRIGGER_REQUEST);
    cycle_step(FOREVER, true);
}

/* A walk over roots is one step however many pieces it has, so that steps do not depend on which
 * libraries are loaded. */
static void step(void)
{
    enum phase phase = cycle_phase();
    if (phase == PHASE_IDLE)
        begin_full();
    for (unsigned tries = 0; cycle_phase() == phase && cycle_wants_steps(); tries++) {
        if ((phase == PHASE_MARK && marker_run(1, FOREVER)) ||
            (phase == PHASE_SWEEP && sweep_some()))
            break;
        if (!cycle_step(FOREVER, true))
            tries < 8 ? os_yield() : os_sleep(NAP);
    }
}

static NOINLINE enum mf_phase with_cycle_lock(void (*run)(void), bool between_cycles)
{
    runtime_start();
    thread_enter();
    assist_lock_cycle(between_cycles);
    {
        ROOTS_BEGIN_HERE();
        run();
    }
    enum mf_phase after = mf_current_phase();
    cycle_unlock();
    thread_leave();
    return after;
}

enum mf_phase mf_step(void)
{
    return with_cycle_lock(step, false);
}

enum mf_phase mf_begin_cycle(enum mf_cycle kind)
{
    if (kind != MF_YOUNG_CYCLE && kind != MF_FULL_CYCLE)
        os_die("mf_begin_cycle: %d is neither MF_YOUNG_CYCLE nor MF_FULL_CYCLE", (int)kind);
    return with_cycle_lock(kind == MF_YOUNG_CYCLE ? cycle_begin_young : begin_full, true);
}
