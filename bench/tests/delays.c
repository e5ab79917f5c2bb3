/* Tests the histogram that every published delay comes from. */
#include <criterion/criterion.h>

#include "delays.h"

TestSuite(delays, .timeout = 60);

Test(delays, one_long_stall_is_not_hidden_among_short_steps)
{
    struct delays steps = {0}, stall = {0};
    for (int i = 0; i < 980000; i++)
        delays_add(&steps, 1000, 1000);
    delays_add(&stall, 20000000, 20000000);
    delays_merge(&steps, &stall);
    cr_assert(delays_percentile(&steps, 97) < 1032);
    cr_assert(delays_percentile(&steps, 99) == 20000000);
}

Test(delays, a_percentile_is_rounded_up_by_at_most_one_part_in_32)
{
    for (uint64_t ns = 0; ns < (uint64_t)1 << 40; ns += 1 + ns / 7) {
        struct delays delays = {0};
        delays_add(&delays, ns, 3);
        delays_add(&delays, (uint64_t)1 << 41, 1);
        uint64_t found = delays_percentile(&delays, 50);
        cr_assert(found >= ns && found <= ns + ns / 32);
    }
}
