/* Sets Mayfly's figures beside those that the project aims for. */
#include <math.h>

#include "figures.h"
#include "output.h"
#include "table.h"

struct target {
    enum { AT_LEAST, AT_MOST } bound;
    double limit;
    const char *unit;
};

typedef double score(const struct trial *trial, enum peer peer);

static bool reaches(double figure, struct target target)
{
    return target.bound == AT_LEAST ? figure >= target.limit : figure <= target.limit;
}

static struct target at_least(double times)
{
    return (struct target){AT_LEAST, times, "x"};
}

static struct target at_most(double limit, const char *unit)
{
    return (struct target){AT_MOST, limit, unit};
}

static void add_row(const char *where, const char *what, double figure, struct target target)
{
    if (isnan(figure))
        return;
    cell("%s", where);
    cell("%s", what);
    figure_cell(figure, target.unit);
    cell("%s %g%s", target.bound == AT_LEAST ? ">=" : "<=", target.limit, target.unit);
    cell("%s", reaches(figure, target) ? "yes" : "NO");
    end_row();
}

/* A row for the workload that does worst. */
static void add_worst(const char *where, const char *what, const struct selection *selection,
                      score *score_of, enum peer peer, struct target target)
{
    struct target worst = {target.bound, NAN, ""};
    char label[96] = "";
    for (size_t i = 0; i < selection->count; i++) {
        double figure = score_of(selection->trials[i], peer);
        if (!isnan(figure) && !reaches(figure, worst)) {
            worst.limit = figure;
            snprintf(label, sizeof label, "%s, at worst (%s)", what,
                     selection->trials[i]->job.workload);
        }
    }
    add_row(where, label, worst.limit, target);
}

static double speed_against(const struct trial *trial, enum peer peer)
{
    return trial->paced ? NAN : median(trial, peer, "wall_s") / median(trial, MAYFLY, "wall_s");
}

static double speed_against_boehm(const struct trial *trial, enum peer peer)
{
    return median(trial, BOEHM, "wall_s") / median(trial, peer, "wall_s");
}

static double p99_ms(const struct trial *trial, enum peer peer)
{
    return median(trial, peer, "p99_us") / 1e3;
}

/* The allowance is 0.25 ms, or twice what malloc shows on the same machine if that is more. */
static double p99_over_allowance(const struct trial *trial, enum peer peer)
{
    return p99_ms(trial, peer) / fmax(0.25, 2 * p99_ms(trial, MALLOC));
}

/* What is left of a peak after `times` that of the leaner peer with explicit frees. */
static double excess_mib(const struct trial *trial, enum peer peer, double times)
{
    return median(trial, peer, "peak_mib") -
           times * fmin(median(trial, MALLOC, "peak_mib"), median(trial, MIMALLOC, "peak_mib"));
}

static double excess_over_double(const struct trial *trial, enum peer peer)
{
    return excess_mib(trial, peer, 2);
}

static double excess_over_half_again(const struct trial *trial, enum peer peer)
{
    return excess_mib(trial, peer, 1.5);
}

static double excess_over_boehm(const struct trial *trial, enum peer peer)
{
    return median(trial, peer, "peak_mib") - 1.3 * median(trial, BOEHM, "peak_mib");
}

static void add_memory_bound(const char *where, struct selection selection)
{
    add_worst(where, "peak beyond 2x that of explicit frees", &selection, excess_over_double,
              MAYFLY, at_most(32, " MiB"));
}

static void add_explicit_barriers(const struct plan *plan, unsigned threads)
{
    struct selection all = select_trials(plan, "core,more", threads);
    char where[48];
    snprintf(where, sizeof where, "%zu workloads, %u thread%s", all.count, threads,
             threads > 1 ? "s" : "");
    add_row(where, "speed against the last release", ratio(&all, RELEASE, MAYFLY, "wall_s"),
            at_least(1.3));
    add_worst(where, "speed against the last release", &all, speed_against, RELEASE, at_least(1));
    add_row(where, "p99 against the last release", ratio(&all, MAYFLY, RELEASE, "p99_us"),
            at_most(1, "x"));
    add_row(where, "CPU time against mimalloc", ratio(&all, MAYFLY, MIMALLOC, "cpu_s"),
            at_most(1, "x"));
    add_worst(where, "peak beyond 1.5x that of explicit frees", &all, excess_over_half_again,
              MAYFLY, at_most(16, " MiB"));
    add_memory_bound(where, all);
    if (threads == 2)
        add_worst(where, "p99 against 0.25 ms or twice malloc's", &all, p99_over_allowance, MAYFLY,
                  at_most(1, "x"));
}

static void add_plain_stores(const char *where, const struct selection *selection, double speed)
{
    add_row(where, "speed against Boehm", ratio(selection, BOEHM, RUN, "wall_s"), at_least(speed));
    add_worst(where, "p99", selection, p99_ms, RUN, at_most(1, " ms"));
    add_row(where, "p99 without tracking, against Boehm",
            ratio(selection, UNTRACKED, BOEHM, "p99_us"), at_most(0.5, "x"));
}

static void add_core_under_run(const char *where, const struct plan *plan, unsigned threads)
{
    struct selection core = select_trials(plan, "core", threads);
    add_plain_stores(where, &core, 2);
    add_row(where, "p99 against Boehm", ratio(&core, RUN, BOEHM, "p99_us"), at_most(0.05, "x"));
}

static void add_real_programs(const char *where, const struct plan *plan)
{
    struct selection jobs = select_trials(plan, "programs", 0);
    add_plain_stores(where, &jobs, 1.6);
    add_worst(where, "speed against Boehm", &jobs, speed_against_boehm, RUN, at_least(0.95));
    add_worst(where, "peak beyond 1.3x Boehm's", &jobs, excess_over_boehm, RUN,
              at_most(16, " MiB"));
}

static void add_many_threads(const struct plan *plan)
{
    const char *cost = "ns_per_operation";
    struct selection few = select_trials(plan, "threads", 2),
                     many = select_trials(plan, "threads", 64);
    add_memory_bound("8 threads", select_trials(plan, "threads", 8));
    add_memory_bound("64 threads", many);
    add_row("64 threads", "throughput against 2 threads",
            geometric_mean(&few, MAYFLY, cost) / geometric_mean(&many, MAYFLY, cost),
            at_least(0.8));
}

/* For a suite whose trials come in pairs: the geometric mean of the second's cost over the first's.
 */
static double change(const struct plan *plan, const char *suite, enum peer peer)
{
    struct selection all = select_trials(plan, suite, 0), halves[2] = {0};
    for (size_t i = 0; i < all.count; i++)
        halves[i % 2].trials[halves[i % 2].count++] = all.trials[i];
    return geometric_mean(&halves[1], peer, "ns_per_operation") /
           geometric_mean(&halves[0], peer, "ns_per_operation");
}

static double beyond_malloc(const struct plan *plan, const char *metric)
{
    struct selection startup = select_trials(plan, "startup", 0);
    return geometric_mean(&startup, MAYFLY, metric) - geometric_mean(&startup, MALLOC, metric);
}

static void add_specials(const struct plan *plan)
{
    struct selection weak = select_trials(plan, "weak", 0),
                     copy = select_workload(plan, "mf_copy_8k"),
                     crowded = select_workload(plan, "crowded");
    add_memory_bound("awkward", select_trials(plan, "awkward", 0));
    add_memory_bound("awkward-x10", select_trials(plan, "awkward-x10", 0));
    add_row("calls", "mf_copy of 8 KiB against memmove", ratio(&copy, MAYFLY, MALLOC, "wall_s"),
            at_most(3, "x"));
    add_worst("weak", "speed against Boehm", &weak, speed_against, BOEHM, at_least(2));
    add_row("startup", "time beyond malloc's", beyond_malloc(plan, "process_s") * 1e3,
            at_most(1, " ms"));
    add_row("startup", "memory beyond malloc's", beyond_malloc(plan, "peak_mib"),
            at_most(2, " MiB"));
    add_row("markers", "speed of two against one", 1 / change(plan, "markers", MAYFLY),
            at_least(1.7));
    add_row("idle", "time beside 1,000 idle threads", change(plan, "idle", MAYFLY),
            at_most(1.1, "x"));
    add_row("idle", "speed beside them against the last release",
            ratio(&crowded, RELEASE, MAYFLY, "wall_s"), at_least(1));
    add_row("live", "growth in cost against mimalloc's",
            change(plan, "live", MAYFLY) / change(plan, "live", MIMALLOC), at_most(1, "x"));
    add_row("huge", "cost per byte at ten times the heap", change(plan, "huge", MAYFLY),
            at_most(1.5, "x"));
}

void print_targets(FILE *out, const struct plan *plan)
{
    heading("where,Mayfly's,measured,target,reached");
    add_explicit_barriers(plan, 1);
    add_explicit_barriers(plan, 2);
    add_many_threads(plan);
    add_real_programs("mayfly run, real programs", plan);
    add_core_under_run("mayfly run, core, 1 thread", plan, 1);
    add_core_under_run("mayfly run, core, 2 threads", plan, 2);
    add_specials(plan);
    if (table_has_body())
        fputs("## Targets\n\n", out);
    print_table(out, 2);
}
