/* Prints the few figures that the README gives. */
#include <string.h>

#include "figures.h"
#include "output.h"
#include "table.h"

static void print_program_row(const char *name, const struct selection *jobs)
{
    cell("%s", name);
    figure_cell(ratio(jobs, BOEHM, RUN, "wall_s"), "x");
    figure_cell(ratio(jobs, RUN, BOEHM, "cpu_s"), "x");
    figure_cell(ratio(jobs, RUN, BOEHM, "peak_mib"), "x");
    figure_cell(geometric_mean(jobs, RUN, "p99_us") / 1e3, "");
    figure_cell(geometric_mean(jobs, BOEHM, "p99_us") / 1e3, "");
    figure_cell(geometric_mean(jobs, BOEHM, "share"), "%");
    end_row();
}

void print_real_programs(FILE *out, const struct plan *plan)
{
    struct selection jobs = select_trials(plan, "programs", 0);
    if (!takes_part(&jobs, RUN) || !takes_part(&jobs, BOEHM))
        return;
    fputs("Debian's own binaries under `mayfly run`, against the same on Boehm's collector:\n\n",
          out);
    heading("job,speed,CPU time,peak memory,p99 pause ms,on Boehm,Boehm's share of the run");
    for (size_t i = 0; i < jobs.count; i++)
        print_program_row(jobs.trials[i]->job.workload, &(struct selection){{jobs.trials[i]}, 1});
    print_program_row("geometric mean", &jobs);
    print_table(out, 1);
}

static void print_peer_row(const struct selection by_threads[2], enum peer peer,
                           const char *version)
{
    if (peer == MAYFLY || peer == RUN)
        cell("%s", peer == RUN ? "Boehm's binary under `mayfly run`" : peer_title(peer));
    else
        cell("%s %s", peer_title(peer), version);
    for (int i = 0; i < 2; i++)
        figure_cell(ratio(&by_threads[i], peer, MAYFLY, "wall_s"), "x");
    for (int i = 0; i < 2; i++)
        figure_cell(ratio(&by_threads[i], peer, MAYFLY, "cpu_s"), "x");
    for (int i = 0; i < 2; i++)
        figure_cell(geometric_mean(&by_threads[i], peer, "p99_us") / 1e3, "");
    figure_cell(geometric_mean(&by_threads[0], peer, "peak_mib"), "");
    end_row();
}

void print_summary(FILE *out, const struct plan *plan, const json_t *files)
{
    static const enum peer shown[] = {MAYFLY, RUN, BOEHM, GO, G1, MALLOC, MIMALLOC};
    struct selection core[2] = {select_trials(plan, "core", 1), select_trials(plan, "core", 2)};
    const json_t *first = json_array_get(files, 0), *versions = json_object_get(first, "versions");
    if (takes_part(&core[0], MAYFLY)) {
        fprintf(out,
                "Geometric means over %zu workloads with default settings (%s). Times are "
                "multiples of Mayfly's, "
                "so above 1x is slower:\n\n",
                core[0].count, json_string_value(json_object_get(first, "machine")));
        heading(",time on 1 thread,on 2,CPU time on 1,on 2,p99 delay ms on 1,on 2,peak MiB");
        for (size_t i = 0; i < sizeof shown / sizeof *shown; i++)
            if (takes_part(&core[0], shown[i]))
                print_peer_row(core, shown[i],
                               json_string_value(json_object_get(versions, peer_name(shown[i]))));
        print_table(out, 1);
    }
    print_real_programs(out, plan);
}
