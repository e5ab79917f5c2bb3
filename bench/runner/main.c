/* Compares Mayfly with its peers: measures the chosen suites, one after another, and then reports
 * on every suite whose results are in the folder. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "clock.h"
#include "console.h"
#include "measure.h"
#include "output.h"
#include "results.h"

static void enter_folder(const char *folder)
{
    if ((mkdir(folder, 0777) && errno != EEXIST) || chdir(folder) || access(".", W_OK))
        quit("cannot use the folder %s: %m", folder);
}

static bool measure_suites(const struct options *options)
{
    static struct plan plan;
    bool sound = true, is_empty = true;
    for (size_t index = 0; suite_name(index); index++) {
        const char *suite = suite_name(index);
        if (!is_chosen(options->suites, suite))
            continue;
        plan_make(&plan, index, options);
        if (plan.count == 0 && json_array_size(plan.notes) == 0)
            continue;
        is_empty = false;
        uint64_t start = now_ns();
        sound &= measure(&plan, options);
        double seconds = (double)(now_ns() - start) / 1e9;
        results_save(suite, &plan, options, seconds);
        say("%s took %.0f s", suite, seconds);
    }
    if (is_empty)
        quit("these suites, peers, workloads and threads leave nothing to run");
    return sound;
}

static bool report(const struct options *options)
{
    static struct plan plan;
    json_t *files = results_load(&plan);
    if (json_array_size(files) == 0)
        quit("there are no results in %s", options->output);
    FILE *whole = create_file("report.md"), *summary = create_file("summary.md");
    print_report(stdout, &plan, files);
    print_report(whole, &plan, files);
    print_summary(summary, &plan, files);
    finish_file(whole, "report.md");
    finish_file(summary, "summary.md");
    fflush(stdout);
    say("\nThe results are in %s", options->output);
    return options->check_only || draw_plots(&plan);
}

int main(int argc, char **argv)
{
    struct options options = options_parse(argc, argv);
    if (!options.report_only)
        plan_prepare(&options);
    enter_folder(options.output);
    bool sound = options.report_only || measure_suites(&options);
    return !(report(&options) && sound);
}
