/* Reduces runs to medians, and trials to geometric means. */
#include "figures.h"

#include <math.h>
#include <string.h>

struct selection select_trials(const struct plan *plan, const char *suite, unsigned threads)
{
    struct selection selection = {0};
    for (const struct trial *trial = plan->trials; trial < plan->trials + plan->count; trial++)
        if (strcmp(trial->suite, suite) == 0 && (!threads || trial->job.threads == threads))
            selection.trials[selection.count++] = trial;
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
    size_t count = json_array_size(trial->runs[peer]);
    if (count == 0)
        return NAN;
    double figures[count];
    for (size_t i = 0; i < count; i++)
        figures[i] = figure_of(json_array_get(trial->runs[peer], i), metric);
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
