/* Names the whole-program workloads. Those of the core suite also exist in Go and Java. */
#include "programs.h"

const struct workload programs[] = {
    {"core", "trees", run_trees, false},
    {"core", "cache", run_cache, false},
    {"core", "queue", run_queue, false},
    {"core", "splay", run_splay, false},
    {"core", "interpreter", run_interpreter, false},
    {"more", "server", run_server, false},
    {0},
};
