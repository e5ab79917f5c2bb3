/* Writes the core suite's figures as gnuplot data, a block for each number of threads, and has
 * gnuplot draw them. Every peer has a column, so that it keeps its colour when another is missing.
 */
#include <math.h>

#include "console.h"
#include "figures.h"
#include "output.h"
#include "process.h"

/* Speeds are relative to malloc's, or failing that to the first peer's. */
static enum peer baseline_of(const struct selection *selection)
{
    enum peer first = 0;
    while (first < PEERS - 1 && !takes_part(selection, first))
        first++;
    return takes_part(selection, MALLOC) ? MALLOC : first;
}

static void write_speeds(FILE *data, const char *label, const struct selection *selection,
                         enum peer baseline)
{
    fputs(label, data);
    for (enum peer peer = 0; peer < PEERS; peer++)
        fprintf(data, " %g", ratio(selection, baseline, peer, "wall_s"));
    fputc('\n', data);
}

static void write_throughput(FILE *data, const struct selection *selection)
{
    enum peer baseline = baseline_of(selection);
    for (size_t i = 0; i < selection->count; i++)
        write_speeds(data, selection->trials[i]->job.workload,
                     &(struct selection){{selection->trials[i]}, 1}, baseline);
    write_speeds(data, "mean", selection, baseline);
}

static void write_means(FILE *data, const struct selection *selection, const char *metric)
{
    for (enum peer peer = 0; peer < PEERS; peer++)
        fprintf(data, " %g", geometric_mean(selection, peer, metric));
}

/* The first column counts the nines of the percentile. */
static void write_delays(FILE *data, const struct selection *selection)
{
    static const double percents[] = {50, 75, 90, 95, 99, 99.5, 99.9, 99.99};
    for (size_t i = 0; i < sizeof percents / sizeof *percents; i++) {
        char metric[32];
        snprintf(metric, sizeof metric, "p%g_us", percents[i]);
        fprintf(data, "%g", -log10(1 - percents[i] / 100));
        write_means(data, selection, metric);
        fputc('\n', data);
    }
    fputs("4.5", data);
    write_means(data, selection, "max_us");
    fputc('\n', data);
}

static void write_memory(FILE *data, const struct selection *selection)
{
    write_means(data, selection, "peak_mib");
    write_means(data, selection, "wall_s");
    fputc('\n', data);
}

static void write_blocks(const char *path, void (*write)(FILE *, const struct selection *),
                         const struct plan *plan)
{
    FILE *data = create_file(path);
    for (unsigned threads = 0; (threads = next_threads(plan, "core", threads));) {
        struct selection selection = select_trials(plan, "core", threads);
        write(data, &selection);
        fputs("\n\n", data);
    }
    finish_file(data, path);
}

static void write_tradeoff(const char *path, const struct plan *plan)
{
    FILE *data = create_file(path);
    for (const unsigned *growth = tradeoff_growths; *growth; growth++) {
        struct selection selection = select_growth(plan, *growth);
        write_memory(data, &selection);
    }
    finish_file(data, path);
}

static void write_variables(const char *path, const struct plan *plan)
{
    struct selection core = select_trials(plan, "core", 0);
    FILE *script = create_file(path);
    fprintf(script, "peers = %d\nbaseline = '%s'\nhas_tradeoff = %d\nthreads = '", PEERS,
            peer_title(baseline_of(&core)), select_trials(plan, "tradeoff", 0).count > 0);
    for (unsigned threads = 0; (threads = next_threads(plan, "core", threads));)
        fprintf(script, " %u", threads);
    fputs("'\ntitles = '", script);
    for (enum peer peer = 0; peer < PEERS; peer++)
        fprintf(script, " \"%s\"", peer_title(peer));
    fputs("'\npresent = '", script);
    for (enum peer peer = 0; peer < PEERS; peer++)
        if (takes_part(&core, peer))
            fprintf(script, " %d", peer + 1);
    fputs("'\n", script);
    finish_file(script, path);
}

bool draw_plots(const struct plan *plan)
{
    static const char script[] = BENCH_SOURCE "/plots.gnuplot";
    if (select_trials(plan, "core", 0).count == 0)
        return true;
    write_blocks("throughput.dat", write_throughput, plan);
    write_blocks("delays.dat", write_delays, plan);
    write_blocks("memory.dat", write_memory, plan);
    write_tradeoff("tradeoff.dat", plan);
    write_variables("variables.gnuplot", plan);
    return process_succeeds(&COMMAND("gnuplot", "variables.gnuplot", script));
}
