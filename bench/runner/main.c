/* Compares Mayfly with its peers: plans the runs, makes them, and writes the results. */
#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

#include "console.h"
#include "measure.h"
#include "output.h"

static void enter_folder(const char *folder)
{
    if ((mkdir(folder, 0777) && errno != EEXIST) || chdir(folder) || access(".", W_OK))
        quit("cannot use the folder %s: %m", folder);
}

static bool write_results(const struct plan *plan, const struct options *options)
{
    print_report(stdout, plan, options);
    fflush(stdout);
    FILE *report = create_file("report.md"), *json = create_file("results.json");
    print_report(report, plan, options);
    finish_file(report, "report.md");
    write_json(json, plan);
    finish_file(json, "results.json");
    bool drawn = draw_plots(plan, options);
    say("\nThe results are in %s", options->output);
    return drawn;
}

int main(int argc, char **argv)
{
    static struct plan plan;
    struct options options = options_parse(argc, argv);
    plan.notes = json_array();
    peers_prepare(options.peers, plan.notes);
    plan_make(&plan, &options);
    if (options.check_only)
        return !measure(&plan, &options);
    enter_folder(options.output);
    bool sound = measure(&plan, &options);
    return !(write_results(&plan, &options) && sound);
}
