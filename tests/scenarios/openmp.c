/* A scenario with OpenMP's pool of threads, which idles between two regions. */
#include "scenario.h"

#include <stdatomic.h>

static _Thread_local void *local;

SCENARIO(openmp_threads)
{
    atomic_uint checked = 0;
    start_collecting();
#pragma omp parallel num_threads(3)
    mf_store(&local, new_treasure(1));
    await_cycles(2);
#pragma omp parallel num_threads(3)
    {
        void *own = new_treasure(2);
        await_cycles(2);
        check_treasure(local, 1);
        check_treasure(own, 2);
        checked++;
    }
    CHECK(checked == 3);
    stop_collecting();
}
