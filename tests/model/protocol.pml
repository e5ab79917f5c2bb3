/* The collector's protocol, for any number of cycles, against threads that do anything that the
 * search allows them. README.md maps it to the code. */
#include "common.pml"

mtype = {
    BARRIER, STEP_2_FULL, STEP_2_YOUNG, STEP_4_WAIT, STEP_5_REPEAT, GLOBALS_FIRST,
    RULE_1, RULE_2, RULE_3, RULE_4, RULE_5_DIRTY, RULE_5_DONE, RULE_5_LATE, RULE_5_REREAD,
    RULE_6_ORDER, RULE_6_PIN, RULE_7_FLUSH, RULE_8, RULE_11, RULE_12,
    PARKED_STEP_2, PARKED_ONCE, COPY_ANSWERS, LATE_MARKER, ANSWER_RELEASE, SLOTS_UNSCANNED,
    GLOBALS_FORGOTTEN, EPHEMERONS_ONCE, FINALIZE_FIRST, FIBER_RESUME, FIBERS_ONCE
}

#include "protocol/state.pml"
#include "protocol/memory.pml"
#include "protocol/shade.pml"
#include "protocol/checks.pml"
#include "protocol/answer.pml"
#include "protocol/barrier.pml"
#include "protocol/weak.pml"
#include "protocol/fibers.pml"
#include "protocol/cycle.pml"
#include "protocol/program.pml"
