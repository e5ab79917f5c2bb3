/* A program that uses mf_written has black-to-white edges for a while, and is correct. This suite
 * is apart because the verifier looks at whether the program imports that function. */
#include "verify/reports.h"

TestSuite(foreign_writes, .timeout = 120);

static void write_and_tell(void)
{
    struct node *parent = aged(new_node(0));
    struct node *child = new_node(1);
    parent->left = child;
    mf_collect();
    mf_written(parent, sizeof *parent);
    mf_keep_alive(child);
}

Test(foreign_writes, a_cycle_before_mf_written_draws_only_a_warning)
{
    expect_warning(write_and_tell, "field left of struct node");
}

TEST_HELPER void write_child(struct node *parent)
{
    parent->left = new_node(1);
}

static void write_and_forget(void)
{
    mf_init(&(struct mf_options){.manual = true});
    CLEANLY(write_child(aged(new_node(0))));
    for (mf_begin_cycle(MF_YOUNG_CYCLE); mf_step();)
        continue;
}

Test(foreign_writes, an_object_that_would_be_lost_still_aborts)
{
    expect_abort(write_and_forget, "field left of struct node", "about to be freed");
}
