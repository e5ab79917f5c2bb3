/* A scenario in which the program has its own use for the library that Mayfly builds on. */
#include "scenario.h"

#include <stdatomic.h>
#include <urcu/urcu-bp.h>

static atomic_bool churning;
static void *shared;

static void *read_under_rcu(void *unused)
{
    while (churning) {
        urcu_bp_read_lock();
        check_treasure(mf_load(&shared), 5);
        urcu_bp_read_unlock();
    }
    return unused;
}

SCENARIO(program_that_uses_liburcu)
{
    mf_store(&shared, new_treasure(5));
    churning = true;
    start_collecting();
    pthread_t reader = start_thread(read_under_rcu, NULL);
    for (int i = 0; i < 5; i++) {
        mf_store(&shared, new_treasure(5));
        urcu_bp_synchronize_rcu();
        await_cycles(1);
    }
    churning = false;
    join_thread(reader);
    stop_collecting();
}
