/* Drives a manual collector from a test. */
#ifndef MAYFLY_TESTS_STEPPING_H
#define MAYFLY_TESTS_STEPPING_H

#include "support/nodes.h"

#include <criterion/criterion.h>

TEST_HELPER void start_manual(void)
{
    cr_assert(mf_init(&(struct mf_options){.manual = true}) == 0);
}

/* These check the invariant after each step. */
TEST_HELPER void step_to(enum mf_phase phase)
{
    while (mf_current_phase() != phase) {
        mf_step();
        cr_assert(mf_verify() == 0);
    }
}

TEST_HELPER void run_cycle(enum mf_cycle kind)
{
    mf_begin_cycle(kind);
    step_to(MF_IDLE);
}

/* Wipes what the calls in `expression` left on the stack. */
#define CLEANLY(expression) ((void)(expression), clear_stack())

#endif
