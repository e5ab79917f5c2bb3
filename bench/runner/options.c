/* Parses the command line. */
#include "options.h"

#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "console.h"

#define DEFAULT_SUITES "core,programs"

static const char usage[] =
    "usage: tools/bench [OPTION]...\n"
    "Compares Mayfly with other memory managers. A LIST is names between commas, or `all`.\n"
    "\n"
    "  -s, --suites LIST     default " DEFAULT_SUITES
    "; also more, network, threads, floor, awkward,\n"
    "                        calls, startup, markers, shapes and idle; and, slower, awkward-x10,\n"
    "                        weak, live, tradeoff and huge\n"
    "  -p, --peers LIST      mayfly, release, run, untracked, boehm, malloc, mimalloc, go, g1, "
    "zgc,\n"
    "                        floor; default all\n"
    "  -w, --workloads LIST  default all of those suites; docs/benchmarks.md names them\n"
    "  -t, --threads LIST    default 1,2\n"
    "  -r, --repeats N       the runs behind each median; default 3\n"
    "      --work FACTOR     scales the number of operations\n"
    "      --live FACTOR     scales the live data\n"
    "      --pretouch MIB    touches and frees that much memory before each run, which steadies\n"
    "                        times on a virtual machine and spoils delays\n"
    "  -o, --output FOLDER   for the report, the JSON and the plots; default " BENCH_BUILD
    "/results\n"
    "                        Each suite replaces its own results there, and the report covers all\n"
    "      --report          runs nothing, and reports on the results in the folder\n"
    "      --check           repeats no disturbed run and draws no plots: to check that runs "
    "agree\n";

static const struct option long_options[] = {
    {"suites", required_argument, NULL, 's'},
    {"peers", required_argument, NULL, 'p'},
    {"workloads", required_argument, NULL, 'w'},
    {"threads", required_argument, NULL, 't'},
    {"repeats", required_argument, NULL, 'r'},
    {"work", required_argument, NULL, 'W'},
    {"live", required_argument, NULL, 'L'},
    {"pretouch", required_argument, NULL, 'P'},
    {"output", required_argument, NULL, 'o'},
    {"check", no_argument, NULL, 'C'},
    {"report", no_argument, NULL, 'R'},
    {"help", no_argument, NULL, 'h'},
    {0},
};

static double parse_number(const char *option, const char *text, double most)
{
    char *end;
    double value = strtod(text, &end);
    if (*end || !(value > 0 && value <= most))
        quit("--%s needs a number above 0 and up to %.0f, not '%s'", option, most, text);
    return value;
}

static unsigned parse_count(const char *option, const char *text, unsigned most)
{
    double value = parse_number(option, text, most);
    if (value != (unsigned)value)
        quit("--%s needs a whole number, not '%s'", option, text);
    return (unsigned)value;
}

static void parse_threads(unsigned *threads, char *list)
{
    unsigned count = 0;
    while (list) {
        if (count == MAX_THREAD_COUNTS)
            quit("--threads takes at most %d counts", MAX_THREAD_COUNTS);
        threads[count] = parse_count("threads", strsep(&list, ","), 1000);
        if (count && threads[count] <= threads[count - 1])
            quit("--threads needs ascending counts");
        count++;
    }
    threads[count] = 0;
}

struct options options_parse(int argc, char **argv)
{
    struct options options = {DEFAULT_SUITES,         "all", "all", {1, 2}, 3, 0, 1, 1,
                              BENCH_BUILD "/results", false, false};
    for (int key; (key = getopt_long(argc, argv, "s:p:w:t:r:o:h", long_options, NULL)) != -1;) {
        /* clang-format off */
        switch (key) {
        case 's': options.suites = optarg; break;
        case 'p': options.peers = optarg; break;
        case 'w': options.workloads = optarg; break;
        case 't': parse_threads(options.threads, optarg); break;
        case 'r': options.repeats = parse_count("repeats", optarg, 1000); break;
        case 'W': options.work = parse_number("work", optarg, 100); break;
        case 'L': options.live = parse_number("live", optarg, 100); break;
        case 'P': options.pretouch_mib = parse_count("pretouch", optarg, 1 << 20); break;
        case 'o': options.output = optarg; break;
        case 'C': options.check_only = true; break;
        case 'R': options.report_only = true; break;
        case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
        default: quit("--help lists the options");
        }
        /* clang-format on */
    }
    if (optind < argc)
        quit("'%s' is not an option; --help lists them", argv[optind]);
    return options;
}

bool is_chosen(const char *list, const char *name)
{
    char *copy = checked(strdup(list));
    bool found = false;
    for (char *rest = copy, *item; !found && (item = strsep(&rest, ","));)
        found = strcmp(item, name) == 0 || strcmp(item, "all") == 0;
    free(copy);
    return found;
}

void require_known(const char *list, const char *kind, bool (*exists)(const char *name))
{
    char *copy = checked(strdup(list));
    for (char *rest = copy, *item; (item = strsep(&rest, ","));)
        if (strcmp(item, "all") != 0 && !exists(item))
            quit("no %s is called '%s'", kind, item);
    free(copy);
}
