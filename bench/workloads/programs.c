/* Names the whole-program workloads. Those of the core suite also exist in Go and Java. */
#include "programs.h"

unsigned char source_text[256 + MAX_TEXT];

__attribute__((constructor)) static void fill_source_text(void)
{
    for (size_t i = 0; i < sizeof source_text; i++)
        source_text[i] = (unsigned char)i;
}

const struct workload programs[] = {
    {"core", "trees", run_trees, ANY_THREADS},
    {"core", "cache", run_cache, ANY_THREADS},
    {"core", "queue", run_queue, ANY_THREADS},
    {"core", "splay", run_splay, ANY_THREADS},
    {"core", "interpreter", run_interpreter, ANY_THREADS},
    {"more", "pipeline", run_pipeline, IN_PAIRS},
    {"more", "map", run_map, ANY_THREADS},
    {"more", "strings", run_strings, ANY_THREADS},
    {"more", "parser", run_parser, ANY_THREADS},
    {"more", "server", run_server, PACED},
    {"network", "key-value", run_key_value, ANY_THREADS},
    {0},
};
