/* Prints the results as Markdown. */
#include <math.h>
#include <string.h>

#include "figures.h"
#include "machine.h"
#include "output.h"
#include "table.h"

static const struct metric {
    const char *key, *title;
    double scale;
} metrics[] = {
    {"wall_s", "wall s", 1},
    {"cpu_s", "CPU s", 1},
    {"peak_mib", "peak MiB", 1},
    {"p99_us", "p99 ms", 1e-3},
    {"p99.9_us", "p99.9 ms", 1e-3},
    {"max_us", "max ms", 1e-3},
    {0},
};

static const struct metric per_operation = {"ns_per_operation", "ns per operation", 1};

static void peer_heading(const struct selection *selection, const char *first, const char *second)
{
    cell("%s", first);
    cell("%s", second);
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (takes_part(selection, peer))
            cell("%s", peer_title(peer));
    end_row();
}

static void label_cell(const struct trial *trial)
{
    const struct job *job = &trial->job;
    if (job->markers)
        cell("%s, %u marker%s", job->workload, job->markers, job->markers > 1 ? "s" : "");
    else if (job->growth)
        cell("%s, growth %u%%", job->workload, job->growth);
    else if (job->live != 1)
        cell("%s, live x%g", job->workload, job->live);
    else
        cell("%s", job->workload);
}

static void metric_rows(const struct selection *selection, const struct metric *metric)
{
    const char *title = metric->title;
    for (size_t i = 0; i < selection->count; i++) {
        if (!is_meaningful(selection->trials[i], metric->key))
            continue;
        cell("%s", title);
        label_cell(selection->trials[i]);
        for (enum peer peer = 0; peer < PEERS; peer++)
            if (takes_part(selection, peer))
                figure_cell(median(selection->trials[i], peer, metric->key) * metric->scale, "");
        end_row();
        title = "";
    }
}

static void java_heap_rows(const struct selection *selection)
{
    for (size_t i = 0; i < selection->count; i++) {
        const unsigned *heap_mib = selection->trials[i]->heap_mib;
        if (!heap_mib[G1] && !heap_mib[ZGC])
            continue;
        cell("%s", i ? "" : "Java heap MiB");
        label_cell(selection->trials[i]);
        for (enum peer peer = 0; peer < PEERS; peer++)
            if (takes_part(selection, peer))
                figure_cell(heap_mib[peer] ? (double)heap_mib[peer] : NAN, "");
        end_row();
    }
}

static void print_by_workload(FILE *out, const struct selection *selection,
                              const struct metric *shown)
{
    peer_heading(selection, "", "workload");
    for (; shown->key; shown++)
        metric_rows(selection, shown);
    java_heap_rows(selection);
    print_table(out, 2);
}

static void print_means(FILE *out, const struct selection *selection)
{
    cell("geometric mean");
    for (const struct metric *metric = metrics; metric->key; metric++)
        cell("%s", metric->title);
    if (takes_part(selection, MAYFLY))
        cell("Mayfly's speed");
    end_row();
    for (enum peer peer = 0; peer < PEERS; peer++) {
        if (!takes_part(selection, peer))
            continue;
        cell("%s", peer_title(peer));
        for (const struct metric *metric = metrics; metric->key; metric++)
            figure_cell(geometric_mean(selection, peer, metric->key) * metric->scale, "");
        if (takes_part(selection, MAYFLY))
            figure_cell(geometric_mean(selection, peer, "wall_s") /
                            geometric_mean(selection, MAYFLY, "wall_s"),
                        "x");
        end_row();
    }
    print_table(out, 1);
}

static void print_programs(FILE *out, const struct plan *plan, const char *suite, const char *title,
                           const unsigned *threads)
{
    for (; *threads; threads++) {
        struct selection selection = select_trials(plan, suite, *threads);
        if (selection.count == 0)
            continue;
        fprintf(out, "### %s, %u thread%s\n\n", title, *threads, *threads > 1 ? "s" : "");
        print_by_workload(out, &selection, metrics);
        print_means(out, &selection);
    }
}

static void print_others(FILE *out, const struct plan *plan)
{
    const struct metric wall = metrics[0], cpu = metrics[1], peak = metrics[2], p99 = metrics[3];
    const struct {
        const char *suite, *title;
        struct metric shown[4];
    } sections[] = {
        {"calls", "Single calls", {per_operation}},
        {"weak", "Weak references and finalizers", {per_operation, p99, metrics[5]}},
        {"startup", "Start-up", {{"process_s", "start to exit ms", 1e3}, peak}},
        {"markers", "A full cycle", {{"ns_per_operation", "ms per cycle", 1e-6}, cpu}},
        {"shapes", "Awkward shapes", {{"ns_per_operation", "ms per cycle", 1e-6}, cpu}},
        {"idle", "Idle threads", {wall, p99, peak}},
        {"live", "Ten times the live data", {per_operation, p99, peak}},
        {"tradeoff", "Memory for time", {wall, peak}},
        {"huge", "A huge heap", {{"ns_per_operation", "ns per KiB", 1}, p99, peak}},
    };
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++) {
        struct selection selection = select_trials(plan, sections[i].suite, 0);
        if (selection.count == 0)
            continue;
        fprintf(out, "### %s\n\n", sections[i].title);
        print_by_workload(out, &selection, sections[i].shown);
    }
}

static void print_conditions(FILE *out, const struct plan *plan, const struct options *options)
{
    json_t *machine = machine_description();
    fprintf(out, "### Conditions\n\n- %s.\n- Built by %s.\n", json_string_value(machine),
            BENCH_COMPILER);
    json_decref(machine);
    fprintf(out, "- Runs behind each median: %u. Work factor %g, live factor %g.\n",
            options->repeats, options->work, options->live);
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (peer_version(peer))
            fprintf(out, "- %s: %s\n", peer_title(peer), peer_version(peer));
    for (size_t i = 0; i < json_array_size(plan->notes); i++)
        fprintf(out, "- %s\n", json_string_value(json_array_get(plan->notes, i)));
}

void print_report(FILE *out, const struct plan *plan, const struct options *options)
{
    print_programs(out, plan, "core", "Core workloads", options->threads);
    print_programs(out, plan, "more", "Further workloads", options->threads);
    print_others(out, plan);
    print_targets(out, plan, options);
    print_conditions(out, plan, options);
}
