/* Seeded random programs lose nothing reachable and keep nothing else, under each kind of setting.
 */
#include "property/program.h"
#include "support/nodes.h"
#include "support/pace.h"

#include <criterion/criterion.h>

TestSuite(property, .timeout = 500);
TestSuite(tracked, .timeout = 500);
TestSuite(untracked, .timeout = 500);

/* Sanitizers do not follow a fiber from thread to thread, and musl has no makecontext. */
#if defined(TESTS_ARE_SLOWED) || !defined(__GLIBC__)
#define EVERYTHING .weak = true
#else
#define EVERYTHING .weak = true, .fibers = true
#endif

enum way { ON_THE_FLY, TRACKED, UNTRACKED };

/* Under plain stores, mf_store does no more than an assignment. */
#define IN_EVERY_WAY(name)                                                                         \
    static void name(enum way way);                                                                \
    Test(property, name)                                                                           \
    {                                                                                              \
        name(ON_THE_FLY);                                                                          \
    }                                                                                              \
    Test(tracked, name)                                                                            \
    {                                                                                              \
        name(TRACKED);                                                                             \
    }                                                                                              \
    Test(untracked, name)                                                                          \
    {                                                                                              \
        name(UNTRACKED);                                                                           \
    }                                                                                              \
    static void name(enum way way)

static void run_seeds(enum way way, struct mf_options options, struct program program, int seeds)
{
    options.plain_stores = way != ON_THE_FLY;
    options.no_tracking = way == UNTRACKED;
    seeds = way == UNTRACKED ? 1 : seeds;
    cr_assert(mf_init(&options) == 0);
    size_t reachable = 0;
    for (program.seed = first_seed(); seeds--; program.seed++)
        reachable += run_program(program).reachable;
    cr_assert(reachable > 0);
    cr_assert(read_stats().cycles > 4 * (program.seed - first_seed()), "no cycle met the threads");
}

IN_EVERY_WAY(one_thread_steps)
{
    run_seeds(way, (struct mf_options){.manual = true},
              (struct program){.threads = 1, .actions = 2000, .in_turns = true}, SCALED(20));
}

IN_EVERY_WAY(threads_step_in_turns)
{
    run_seeds(way, (struct mf_options){.manual = true},
              (struct program){.threads = 3, .actions = 700, .in_turns = true}, SCALED(10));
}

IN_EVERY_WAY(threads_step_in_turns_with_everything)
{
    run_seeds(way, (struct mf_options){.manual = true},
              (struct program){.threads = 2, .actions = 1000, .in_turns = true, EVERYTHING},
              SCALED(15));
}

IN_EVERY_WAY(with_default_settings_and_everything)
{
    run_seeds(way, (struct mf_options){0},
              (struct program){.threads = 4, .actions = 300000, .table_edges = 5000, EVERYTHING},
              SCALED(3));
}

IN_EVERY_WAY(with_default_settings)
{
    run_seeds(way, (struct mf_options){0},
              (struct program){.threads = 4, .actions = 400000, .table_edges = 20000}, SCALED(3));
}

IN_EVERY_WAY(with_a_low_grey_threshold_and_workers)
{
    run_seeds(
        way, (struct mf_options){.grey_threshold = 100, .workers = 2},
        (struct program){.threads = 4, .actions = SCALED(200000), .table_edges = 500, EVERYTHING},
        2);
}

IN_EVERY_WAY(at_the_heap_limit)
{
    run_seeds(way, (struct mf_options){.heap_limit = 8 << 20},
              (struct program){.threads = 4, .actions = 200000, .table_edges = 5000}, SCALED(2));
}

IN_EVERY_WAY(with_the_verifier)
{
    run_seeds(way, (struct mf_options){.verify = true},
              (struct program){.threads = 8, .actions = 50000, .table_edges = 1000, EVERYTHING},
              SCALED(3));
}

/* Without the verifier, so that the barrier takes its short cuts. */
IN_EVERY_WAY(under_torture)
{
    run_seeds(
        way, (struct mf_options){.torture = true},
        (struct program){.threads = 3, .actions = SCALED(20000), .table_edges = 64, EVERYTHING}, 2);
}

IN_EVERY_WAY(under_torture_with_the_verifier)
{
    run_seeds(way, (struct mf_options){.torture = true, .verify = true},
              (struct program){.threads = 3, .actions = SCALED(10000), EVERYTHING}, 2);
}
