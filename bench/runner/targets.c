/* Sets Mayfly's figures beside the ratios that the project aims for. */
#include <math.h>

#include "figures.h"
#include "machine.h"
#include "output.h"
#include "table.h"

enum bound { AT_LEAST, AT_MOST };

struct target {
    enum bound bound;
    double must, goal; /* a goal of NAN means that there is none */
    const char *unit;
};

static bool reaches(double figure, enum bound bound, double limit)
{
    return bound == AT_LEAST ? figure >= limit : figure <= limit;
}

static void add_row(const char *where, const char *what, const char *of, double figure,
                    struct target target, const char *excuse)
{
    if (isnan(figure))
        return;
    cell("%s", where);
    cell("%s %s", what, of);
    figure_cell(figure, target.unit);
    cell("%s %g%s", target.bound == AT_LEAST ? ">=" : "<=", target.must, target.unit);
    if (isnan(target.goal))
        cell("%s", "");
    else
        cell("%g%s", target.goal, target.unit);
    cell("%s", reaches(figure, target.bound, target.goal)   ? "goal"
               : reaches(figure, target.bound, target.must) ? "yes"
               : excuse                                     ? excuse
                                                            : "NO");
    end_row();
}

static struct target at_least(double must, double goal)
{
    return (struct target){AT_LEAST, must, goal, "x"};
}

static struct target at_most(double must, double goal, const char *unit)
{
    return (struct target){AT_MOST, must, goal, unit};
}

static double advantage(const struct selection *selection, enum peer peer, const char *metric)
{
    return geometric_mean(selection, peer, metric) / geometric_mean(selection, MAYFLY, metric);
}

/* A row for the workload that does worst by `score`. */
static void add_worst(const char *where, const char *what, const struct selection *selection,
                      double (*score)(const struct trial *, enum peer), enum peer peer,
                      struct target target)
{
    double worst = NAN;
    const char *name = "";
    for (size_t i = 0; i < selection->count; i++) {
        double figure = score(selection->trials[i], peer);
        if (!isnan(figure) && !reaches(figure, target.bound, worst)) {
            worst = figure;
            name = selection->trials[i]->job.workload;
        }
    }
    add_row(where, what, name, worst, target, NULL);
}

static double speed(const struct trial *trial, enum peer peer)
{
    return trial->paced ? NAN : median(trial, peer, "wall_s") / median(trial, MAYFLY, "wall_s");
}

/* What is left of Mayfly's peak after `times` that of the leaner peer with explicit frees. */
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

static void add_speeds(const char *where, const struct selection *selection)
{
    static const struct {
        enum peer peer;
        double must, goal;
    } rivals[] = {{BOEHM, 3, 5}, {GO, 3, 5}, {MIMALLOC, 1.5, 3}, {G1, 1, 2}};
    for (size_t i = 0; i < sizeof rivals / sizeof *rivals; i++)
        add_row(where, "speed against", peer_title(rivals[i].peer),
                advantage(selection, rivals[i].peer, "wall_s"),
                at_least(rivals[i].must, rivals[i].goal), NULL);
    add_worst(where, "worst against Boehm:", selection, speed, BOEHM, at_least(1, NAN));
    add_worst(where, "worst against Go:", selection, speed, GO, at_least(1, NAN));
    add_row(where, "CPU time against", "Boehm", 1 / advantage(selection, BOEHM, "cpu_s"),
            at_most(0.5, 0.25, "x"), NULL);
    double by_compiler = geometric_mean(selection, MAYFLY_CC, "wall_s");
    add_row(where, "mayfly-cc: speed against", "Boehm",
            geometric_mean(selection, BOEHM, "wall_s") / by_compiler, at_least(2, NAN), NULL);
    add_row(where, "mayfly-cc: time against", "explicit barriers",
            advantage(selection, MAYFLY_CC, "wall_s"), at_most(1.25, NAN, "x"), NULL);
}

static void add_delays(const char *where, const struct selection *selection, bool core_to_spare)
{
    const char *excuse = advantage(selection, MALLOC, "p99_us") >= 0.5 ? "noise" : NULL;
    add_row(where, "p99 delay shorter than", "Boehm's", advantage(selection, BOEHM, "p99_us"),
            core_to_spare ? at_least(100, NAN) : at_least(10, 50), excuse);
    add_row(where, "p99 delay shorter than", "Go's", advantage(selection, GO, "p99_us"),
            core_to_spare ? at_least(20, NAN) : at_least(10, 50), excuse);
}

static void add_programs(const struct plan *plan, const char *suite, const unsigned *threads)
{
    for (; *threads; threads++) {
        struct selection selection = select_trials(plan, suite, *threads);
        char where[32];
        snprintf(where, sizeof where, "%s, %u thread%s", suite, *threads, *threads > 1 ? "s" : "");
        add_speeds(where, &selection);
        add_delays(where, &selection, *threads < machine_cores());
        add_worst(where, "peak beyond 2x explicit frees:", &selection, excess_over_double, MAYFLY,
                  at_most(32, NAN, " MiB"));
        add_worst(where, "(goal) beyond 1.5x:", &selection, excess_over_half_again, MAYFLY,
                  at_most(16, NAN, " MiB"));
    }
}

/* For a suite whose trials come in pairs: the geometric mean of the second's figure over the
 * first's. */
static double change(const struct plan *plan, const char *suite, enum peer peer, const char *metric)
{
    struct selection all = select_trials(plan, suite, 0), halves[2] = {0};
    for (size_t i = 0; i < all.count; i++)
        halves[i % 2].trials[halves[i % 2].count++] = all.trials[i];
    return geometric_mean(&halves[1], peer, metric) / geometric_mean(&halves[0], peer, metric);
}

static double beyond_malloc(const struct plan *plan, const char *metric)
{
    struct selection startup = select_trials(plan, "startup", 0);
    return geometric_mean(&startup, MAYFLY, metric) - geometric_mean(&startup, MALLOC, metric);
}

static void add_specials(const struct plan *plan)
{
    const char *cost = "ns_per_operation";
    struct selection weak = select_trials(plan, "weak", 0);
    add_worst("weak", "worst against Boehm:", &weak, speed, BOEHM, at_least(2, NAN));
    add_row("startup", "time beyond", "malloc's", beyond_malloc(plan, "process_s") * 1e3,
            at_most(1, NAN, " ms"), NULL);
    add_row("startup", "memory beyond", "malloc's", beyond_malloc(plan, "peak_mib"),
            at_most(2, NAN, " MiB"), NULL);
    add_row("markers", "mean speed of two against", "one",
            1 / change(plan, "markers", MAYFLY, cost), at_least(1.7, NAN), NULL);
    add_row("idle", "time beside 1,000 idle threads against", "none",
            change(plan, "idle", MAYFLY, cost), at_most(1.1, NAN, "x"), NULL);
    add_row("live", "growth in cost against", "mimalloc's",
            change(plan, "live", MAYFLY, cost) / change(plan, "live", MIMALLOC, cost),
            at_most(1, NAN, "x"), NULL);
    double longer = change(plan, "live", MAYFLY, "p99_us");
    add_row("live", "p99 delay at", "ten times the live data", longer, at_most(1, NAN, "x"),
            longer <= change(plan, "live", MIMALLOC, "p99_us") ? "noise" : NULL);
    add_row("huge", "cost per byte at", "ten times the heap", change(plan, "huge", MAYFLY, cost),
            at_most(1.5, NAN, "x"), NULL);
}

void print_targets(FILE *out, const struct plan *plan, const struct options *options)
{
    heading("suite,Mayfly's,measured,target,goal,reached");
    add_programs(plan, "core", options->threads);
    add_programs(plan, "more", options->threads);
    add_specials(plan);
    if (table_has_body())
        fputs("### Targets\n\n", out);
    print_table(out, 2);
}
