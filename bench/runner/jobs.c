/* Measures programs from outside. What a program prints stands for its checksum. */
#include "jobs.h"

#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "console.h"

#define PAUSES "pauses.tmp"

/* By name: an array of words, which is empty if the program is not installed. */
static json_t *commands;

json_t *jobs_prepare(double work)
{
    char size[32];
    snprintf(size, sizeof size, "%f", work);
    show_progress("preparing the real programs");
    char *listing =
        process_output(&COMMAND(BENCH_SOURCE "/programs/prepare", BENCH_BUILD "/jobs", size), NULL);
    if (!listing)
        quit("cannot prepare the real programs");
    json_t *workloads = json_array();
    commands = json_object();
    for (char *lines = listing, *line; (line = strsep(&lines, "\n")) && *line;) {
        const char *name = strsep(&line, "\t");
        json_t *words = json_array();
        while (line)
            json_array_append_new(words, json_string(strsep(&line, "\t")));
        json_object_set_new(commands, name, words);
        json_array_append_new(workloads, json_pack("{ss ss}", "suite", "programs", "name", name));
    }
    free(listing);
    return workloads;
}

bool is_job(const char *name)
{
    return json_object_get(commands, name);
}

static json_t *run_for_figures(const json_t *words, struct command command)
{
    struct usage usage;
    for (size_t i = 0; i < json_array_size(words); i++)
        ADD_WORDS(&command, json_string_value(json_array_get(words, i)));
    char *output = process_output(&command, &usage);
    uint64_t hash = 0;
    for (const char *at = output; at && *at; at++)
        hash = (hash ^ (unsigned char)*at) * 0x100000001b3;
    free(output);
    return !hash
               ? NULL
               : json_pack("{so sf sf sf}", "checksum", json_sprintf("%016" PRIx64, hash), "wall_s",
                           usage.wall_s, "cpu_s", usage.cpu_s, "peak_mib", usage.peak_mib);
}

json_t *job_run(const char *name, struct command launcher, bool with_pauses)
{
    const json_t *words = json_object_get(commands, name);
    if (json_array_size(words) == 0)
        return json_pack("{ss}", "skipped", "its program is not installed");
    json_t *figures = run_for_figures(words, launcher);
    if (!figures || !with_pauses)
        return figures;
    ADD_WORDS(&launcher, BENCH_SOURCE "/programs/probed", BENCH_PAUSES, PAUSES);
    json_t *probed = run_for_figures(words, launcher), *pauses = json_load_file(PAUSES, 0, NULL);
    unlink(PAUSES);
    bool agrees =
        json_equal(json_object_get(probed, "checksum"), json_object_get(figures, "checksum"));
    json_decref(probed);
    if (json_object_update_new(figures, pauses) == 0 && agrees)
        return figures;
    say("%s did not give its pauses, or then printed something else", name);
    json_decref(figures);
    return NULL;
}
