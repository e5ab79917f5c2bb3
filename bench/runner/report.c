/* Prints the results as Markdown. */
#include <math.h>
#include <string.h>

#include "figures.h"
#include "output.h"
#include "table.h"

struct metric {
    const char *key, *title;
    double scale;
};

static const struct metric wall = {"wall_s", "wall s", 1}, cpu = {"cpu_s", "CPU s", 1},
                           peak = {"peak_mib", "peak MiB", 1}, p99 = {"p99_us", "p99 ms", 1e-3},
                           longest = {"max_us", "max ms", 1e-3},
                           java_heap = {"heap_mib", "Java heap MiB", 1},
                           share = {"share", "% in the collector", 1},
                           failures = {"failures", "failures", 1},
                           per_operation = {"ns_per_operation", "ns per operation", 1},
                           per_kib = {"ns_per_operation", "ns per KiB", 1},
                           per_cycle = {"ns_per_operation", "ms per cycle", 1e-6},
                           lifetime = {"process_s", "start to exit ms", 1e3};

/* Those with means have a table for each number of threads. */
static const struct section {
    const char *suite, *title;
    bool has_means;
    const struct metric *shown[7];
} sections[] = {
    {"core", "Core workloads", true, {&wall, &cpu, &peak, &p99, &java_heap}},
    {"more", "Further workloads", true, {&wall, &cpu, &peak, &p99}},
    {"programs", "Real programs", false, {&wall, &cpu, &peak, &p99, &longest, &share}},
    {"network", "A key-value server", false, {&per_operation, &cpu, &peak, &p99, &longest}},
    {"threads", "Many threads", true, {&wall, &peak}},
    {"awkward", "Awkward programs", false, {&per_operation, &peak, &p99, &longest, &failures}},
    {"awkward-x10",
     "Awkward programs, ten times the size",
     false,
     {&per_operation, &peak, &p99, &longest, &failures}},
    {"calls", "Single calls", false, {&per_operation}},
    {"weak", "Weak references and finalizers", false, {&per_operation, &p99, &longest}},
    {"startup", "Start-up", false, {&lifetime, &peak}},
    {"markers", "A full cycle", false, {&per_cycle, &cpu}},
    {"shapes", "Awkward shapes", false, {&per_cycle, &cpu}},
    {"idle", "Idle threads", false, {&wall, &p99, &peak}},
    {"live", "Ten times the live data", false, {&per_operation, &p99, &peak}},
    {"tradeoff", "Memory for time", false, {&wall, &peak}},
    {"huge", "A huge heap", false, {&per_kib, &p99, &peak}},
};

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
    else if (job->live > 1)
        cell("%s, live x%g", job->workload, job->live);
    else
        cell("%s", job->workload);
}

static bool is_worth_a_row(const struct trial *trial, const char *metric)
{
    enum peer peer = 0;
    while (peer < PEERS && !(median(trial, peer, metric) > 0))
        peer++;
    return peer < PEERS && is_meaningful(trial, metric);
}

static void metric_rows(const struct selection *selection, const struct metric *metric)
{
    const char *title = metric->title;
    for (size_t i = 0; i < selection->count; i++) {
        if (!is_worth_a_row(selection->trials[i], metric->key))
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

static void print_means(FILE *out, const struct selection *selection)
{
    static const struct metric *const shown[] = {&wall, &cpu, &peak, &p99, &longest, NULL};
    cell("geometric mean");
    for (const struct metric *const *metric = shown; *metric; metric++)
        cell("%s", (*metric)->title);
    cell("Mayfly's speed");
    end_row();
    for (enum peer peer = 0; peer < PEERS; peer++) {
        if (!takes_part(selection, peer))
            continue;
        cell("%s", peer_title(peer));
        for (const struct metric *const *metric = shown; *metric; metric++)
            figure_cell(geometric_mean(selection, peer, (*metric)->key) * (*metric)->scale, "");
        figure_cell(ratio(selection, peer, MAYFLY, "wall_s"), "x");
        end_row();
    }
    print_table(out, 1);
}

static void print_by_workload(FILE *out, const struct selection *selection,
                              const struct section *section)
{
    peer_heading(selection, "", "workload");
    for (const struct metric *const *metric = section->shown; *metric; metric++)
        metric_rows(selection, *metric);
    print_table(out, 2);
}

static void print_section(FILE *out, const struct plan *plan, const struct section *section)
{
    struct selection selection = select_trials(plan, section->suite, 0);
    if (selection.count && !section->has_means) {
        fprintf(out, "## %s\n\n", section->title);
        if (strcmp(section->suite, "programs") == 0)
            print_real_programs(out, plan);
        print_by_workload(out, &selection, section);
        return;
    }
    for (unsigned threads = 0; (threads = next_threads(plan, section->suite, threads));) {
        selection = select_trials(plan, section->suite, threads);
        fprintf(out, "## %s, %u thread%s\n\n", section->title, threads, threads > 1 ? "s" : "");
        print_by_workload(out, &selection, section);
        print_means(out, &selection);
    }
}

/* Each of Mayfly's trials is followed by the floor's. */
static void print_floor(FILE *out, const struct plan *plan)
{
    struct selection all = select_trials(plan, "floor", 0);
    double sum = 0, count = 0;
    heading("workload,Mayfly's ns per operation,the floor's,the floor's speed");
    for (size_t i = 0; i + 1 < all.count; i++) {
        double ours = median(all.trials[i], MAYFLY, per_operation.key);
        double least = median(all.trials[i + 1], FLOOR, per_operation.key);
        if (isnan(ours / least))
            continue;
        label_cell(all.trials[i]);
        figure_cell(ours, "");
        figure_cell(least, "");
        figure_cell(ours / least, "x");
        end_row();
        sum += log(ours / least);
        count++;
    }
    if (count > 0) {
        fprintf(out, "## The floor\n\nAs a geometric mean it is %.2f times as fast as Mayfly.\n\n",
                exp(sum / count));
    }
    print_table(out, 1);
}

static const char *text_of(const json_t *file, const char *key)
{
    return json_string_value(json_object_get(file, key));
}

static double number_of(const json_t *file, const char *key)
{
    return json_number_value(json_object_get(file, key));
}

static void print_conditions_of(FILE *out, const json_t *file, const json_t *previous)
{
    const json_t *versions = json_object_get(file, "versions"),
                 *notes = json_object_get(file, "notes");
    if (!json_equal(json_object_get(file, "machine"), json_object_get(previous, "machine")) ||
        !json_equal(json_object_get(file, "compiler"), json_object_get(previous, "compiler")))
        fprintf(out, "\nOn %s; built by %s:\n\n", text_of(file, "machine"),
                text_of(file, "compiler"));
    fprintf(out, "- `%s` took %.0f s, with `-r %g --work %g --live %g`", text_of(file, "suite"),
            number_of(file, "seconds"), number_of(file, "repeats"), number_of(file, "work"),
            number_of(file, "live"));
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (peer != UNTRACKED && peer != FLOOR && text_of(versions, peer_name(peer)))
            fprintf(out, "; %s %s", peer_title(peer), text_of(versions, peer_name(peer)));
    fputc('.', out);
    for (size_t i = 0; i < json_array_size(notes); i++)
        fprintf(out, " %s", json_string_value(json_array_get(notes, i)));
    fputc('\n', out);
}

void print_report(FILE *out, const struct plan *plan, const json_t *files)
{
    for (size_t i = 0; i < sizeof sections / sizeof *sections; i++)
        print_section(out, plan, &sections[i]);
    print_floor(out, plan);
    print_targets(out, plan);
    fputs("## Conditions\n", out);
    for (size_t i = 0; i < json_array_size(files); i++)
        print_conditions_of(out, json_array_get(files, i), i ? json_array_get(files, i - 1) : NULL);
}
