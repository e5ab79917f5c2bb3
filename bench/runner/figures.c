/* Reduces runs to medians, and trials to geometric means. */
#include "figures.h"

#include <math.h>
#include <string.h>

struct selection select_trials(const struct plan *plan, const char *suites, unsigned threads)
{
    struct selection selection = {0};
    for (const struct trial *trial = plan->trials; trial < plan->trials + plan->count; trial++)
        if (is_chosen(suites, trial->suite) && (!threads || trial->job.threads == threads))
            selection.trials[selection.count++] = trial;
    return selection;
}

unsigned next_threads(const struct plan *plan, const char *suite, unsigned threads)
{
    struct selection all = select_trials(plan, suite, 0);
    unsigned next = 0;
    for (size_t i = 0; i < all.count; i++)
        if (all.trials[i]->job.threads > threads && (!next || all.trials[i]->job.threads < next))
            next = all.trials[i]->job.threads;
    return next;
}

struct selection select_workload(const struct plan *plan, const char *workload)
{
    struct selection selection = {0};
    for (size_t i = 0; i < plan->count; i++)
        if (strcmp(plan->trials[i].job.workload, workload) == 0)
            selection.trials[selection.count++] = &plan->trials[i];
    return selection;
}

struct selection select_growth(const struct plan *plan, unsigned growth)
{
    struct selection selection = {0};
    for (size_t i = 0; i < plan->count; i++)
        if (plan->trials[i].job.growth == growth)
            selection.trials[selection.count++] = &plan->trials[i];
    return selection;
}

bool takes_part(const struct selection *selection, enum peer peer)
{
    for (size_t i = 0; i < selection->count; i++)
        if (selection->trials[i]->runs[peer])
            return true;
    return false;
}

static double figure_of(const json_t *run, const char *metric)
{
    if (strcmp(metric, "ns_per_operation") == 0)
        return figure_of(run, "wall_s") * 1e9 / figure_of(run, "operations");
    const json_t *value = json_object_get(run, metric);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static int compare_figures(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

double median(const struct trial *trial, enum peer peer, const char *metric)
{
    size_t count = 0, runs = json_array_size(trial->runs[peer]);
    double figures[runs + 1];
    for (size_t i = 0; i < runs; i++) {
        figures[count] = figure_of(json_array_get(trial->runs[peer], i), metric);
        count += !isnan(figures[count]);
    }
    if (count == 0)
        return NAN;
    qsort(figures, count, sizeof *figures, compare_figures);
    return (figures[(count - 1) / 2] + figures[count / 2]) / 2;
}

bool is_meaningful(const struct trial *trial, const char *metric)
{
    return !trial->paced || (strcmp(metric, "wall_s") != 0 && strcmp(metric, "cpu_s") != 0);
}

double geometric_mean(const struct selection *selection, enum peer peer, const char *metric)
{
    double sum = 0, count = 0;
    for (size_t i = 0; i < selection->count; i++) {
        if (is_meaningful(selection->trials[i], metric)) {
            sum += log(median(selection->trials[i], peer, metric));
            count++;
        }
    }
    return count > 0 ? exp(sum / count) : NAN;
}

double ratio(const struct selection *selection, enum peer peer, enum peer other, const char *metric)
{
    return geometric_mean(selection, peer, metric) / geometric_mean(selection, other, metric);
}
