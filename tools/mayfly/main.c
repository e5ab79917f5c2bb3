/* The command line of `mayfly`, which answers questions about heap snapshots. */
#include "commands.h"
#include "reader.h"
#include "run.h"
#include "sites.h"
#include "support.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

static const char help[] =
    "Usage: mayfly COMMAND SNAPSHOT [ARGUMENT] [OPTION...]\n"
    "       mayfly snapshot|profile PID FILE\n"
    "       mayfly lines [FILE]\n"
    "       mayfly run PROGRAM [ARGUMENT...]\n"
    "Answers questions about a heap snapshot, which a program writes by calling mf_snapshot\n"
    "or, at exit, when run with MAYFLY_SNAPSHOT=FILE.\n"
    "`mayfly run` runs a program that was built for Boehm's collector on Mayfly.\n"
    "\n"
    "Commands:\n"
    "  types SNAPSHOT           memory by type, and by the line that allocated it\n"
    "  retainers SNAPSHOT       what keeps the most memory alive, as a tree of dominators\n"
    "  why SNAPSHOT OBJECT      how a type is held, and a path from a root to the object\n"
    "  diff BEFORE AFTER        what grew, by type, root and line\n"
    "  garbage SNAPSHOT         the objects that no root reaches\n"
    "  graph SNAPSHOT [OBJECT]  a picture for Graphviz: mayfly graph FILE | dot -Tsvg\n"
    "  snapshot PID FILE        asks a program that runs with MAYFLY_INSPECT=1 for a snapshot\n"
    "  profile PID FILE         likewise, for an allocation profile in pprof's format\n"
    "  lines [FILE]             copies a profile or the verifier's reports, with lines of code\n"
    "\n"
    "OBJECT is an address (0x...), or a type's name for a typical object of that type.\n"
    "A SNAPSHOT of - is standard input.\n"
    "\n"
    "Options:\n"
    "  -j, --json         print JSON\n"
    "  -n, --top N        show at most N rows (20), or draw N objects (200); 0 means all\n"
    "  -d, --depth N      show N levels of retainers (6); 0 means all\n"
    "  -f, --frames N     name a line of code by N frames of its stack (2); 0 means all\n"
    "      --symbols DIR  look for the program and its libraries in DIR first\n"
    "  -q, --quiet        show no progress on standard error\n"
    "  -h, --help         print this help\n"
    "  -V, --version      print the version\n";

enum command { TYPES, RETAINERS, WHY, DIFF, GARBAGE, GRAPH, SNAPSHOT, PROFILE, LINES, COMMANDS };

static const struct {
    const char *name, *operands;
    int least, most;
    uint32_t top;
} commands[COMMANDS] = {
    [TYPES] = {"types", "SNAPSHOT", 1, 1, 20},
    [RETAINERS] = {"retainers", "SNAPSHOT", 1, 1, 20},
    [WHY] = {"why", "SNAPSHOT OBJECT", 2, 2, 20},
    [DIFF] = {"diff", "BEFORE AFTER", 2, 2, 20},
    [GARBAGE] = {"garbage", "SNAPSHOT", 1, 1, 20},
    [GRAPH] = {"graph", "SNAPSHOT [OBJECT]", 1, 2, 200},
    [SNAPSHOT] = {"snapshot", "PID FILE", 2, 2, 0},
    [PROFILE] = {"profile", "PID FILE", 2, 2, 0},
    [LINES] = {"lines", "[FILE]", 0, 1, 0},
};

struct request {
    enum command command;
    char **operands; /* ends with NULL */
    bool json, quiet;
    uint32_t top; /* 0 until given */
    uint32_t depth;
};

static _Noreturn void exit_misused(void)
{
    fputs("Try 'mayfly --help'.\n", stderr);
    exit(EXIT_USAGE);
}

static _Noreturn void finish(bool succeeded)
{
    if (fflush(stdout) || ferror(stdout))
        succeeded = complain("cannot write the output: %s", strerror(errno));
    exit(succeeded ? EXIT_SUCCESS : EXIT_FAILURE);
}

static uint32_t parse_limit(const char *option, const char *text)
{
    char *end;
    unsigned long long limit = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end) {
        complain("%s needs a whole number, not '%s'", option, text);
        exit_misused();
    }
    return limit && limit < UINT32_MAX ? (uint32_t)limit : UINT32_MAX;
}

static void parse_options(struct request *request, int argc, char **argv)
{
    static const struct option options[] = {
        {"json", no_argument, NULL, 'j'},          {"top", required_argument, NULL, 'n'},
        {"depth", required_argument, NULL, 'd'},   {"stacks-last", no_argument, NULL, 's'},
        {"quiet", no_argument, NULL, 'q'},         {"help", no_argument, NULL, 'h'},
        {"version", no_argument, NULL, 'V'},       {"frames", required_argument, NULL, 'f'},
        {"symbols", required_argument, NULL, 'S'}, {0}};
    for (int option; (option = getopt_long(argc, argv, "jn:d:f:sqhV", options, NULL)) != -1;) {
        if (option == 'j')
            request->json = true;
        else if (option == 'n')
            request->top = parse_limit("--top", optarg);
        else if (option == 'd')
            request->depth = parse_limit("--depth", optarg);
        else if (option == 's')
            continue; /* --stacks-last is what `why` always does */
        else if (option == 'f')
            sites_set_frames(parse_limit("--frames", optarg));
        else if (option == 'S')
            symbols_look_in(optarg);
        else if (option == 'q')
            request->quiet = true;
        else if (option == 'h' || option == 'V')
            finish(fputs(option == 'h' ? help : "mayfly " MAYFLY_VERSION "\n", stdout) >= 0);
        else
            exit_misused();
    }
}

static void parse_command(struct request *request, int count, char **words)
{
    if (count < 1) {
        fputs(help, stderr);
        exit(EXIT_USAGE);
    }
    enum command command = 0;
    while (command < COMMANDS && strcmp(commands[command].name, words[0]) != 0)
        command++;
    if (command == COMMANDS) {
        complain("there is no command '%s'", words[0]);
        exit_misused();
    }
    if (count - 1 < commands[command].least || count - 1 > commands[command].most) {
        complain("the usage is: mayfly %s %s", words[0], commands[command].operands);
        exit_misused();
    }
    request->command = command;
    request->operands = words + 1;
}

static FILE *open_input(const char *path)
{
    FILE *file = strcmp(path, "-") == 0 ? stdin : fopen(path, "rb");
    if (!file)
        complain("%s: %s", path, strerror(errno));
    return file;
}

static bool run_lines(const char *path)
{
    FILE *file = open_input(path ? path : "-");
    bool added = file && add_lines(file, stdout);
    if (file && file != stdin)
        fclose(file);
    return added;
}

static bool load(struct heap *heap, const char *path)
{
    FILE *file = open_input(path);
    if (!file)
        return false;
    char *error = heap_read(heap, file);
    if (file != stdin)
        fclose(file);
    bool loaded = !error || complain("%s: %s", path, error);
    free(error);
    return loaded;
}

static bool run_diff(struct report *report, char **paths)
{
    struct diff *diff = diff_new();
    bool loaded = true;
    for (enum side side = BEFORE; loaded && side <= AFTER; side++) {
        struct heap heap = {0};
        loaded = load(&heap, paths[side]);
        if (loaded)
            diff_add(diff, &heap, side);
        heap_free(&heap);
    }
    if (loaded)
        show_diff(report, diff);
    diff_free(diff);
    return loaded;
}

static bool run(struct report *report, const struct request *request)
{
    struct heap heap = {0};
    bool succeeded = true;
    if (request->command == SNAPSHOT || request->command == PROFILE)
        return fetch_from_process(request->operands[0], request->command == PROFILE,
                                  request->operands[1]);
    if (request->command == LINES)
        return run_lines(request->operands[0]);
    if (request->command == DIFF)
        return run_diff(report, request->operands);
    if (!load(&heap, request->operands[0]))
        return false;
    if (request->command == TYPES)
        show_types(report, &heap);
    else if (request->command == RETAINERS)
        show_retainers(report, &heap, request->depth);
    else if (request->command == GARBAGE)
        show_garbage(report, &heap);
    else if (request->command == WHY)
        succeeded = show_why(report, &heap, request->operands[1]);
    else
        succeeded = show_graph(report, &heap, request->operands[1]);
    heap_free(&heap);
    return succeeded;
}

int main(int argc, char **argv)
{
    struct request request = {.depth = 6};
    run_program_if_asked(argv);
    parse_options(&request, argc, argv);
    parse_command(&request, argc - optind, argv + optind);
    if (!request.quiet)
        progress_enable();
    struct report report = {.out = stdout,
                            .json = request.json,
                            .limit = request.top ? request.top : commands[request.command].top};
    bool succeeded = run(&report, &request);
    report_end(&report);
    finish(succeeded);
}
