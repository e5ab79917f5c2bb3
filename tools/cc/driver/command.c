/* Passes the user's arguments on to clang, less those that only gcc knows, and adds Mayfly's
 * headers and libraries. clang itself decides what to run, and reports what is wrong. */
#include "command.h"

#include "../fail.h"

#include <string.h>

/* They steer gcc's analyses, optimisers and messages, and change no program's meaning. */
static const char *const only_for_gcc[] = {"-fanalyzer*",
                                           "-fno-analyzer*",
                                           "-fipa-*",
                                           "-fno-ipa-*",
                                           "-ftree-*",
                                           "-fno-tree-*",
                                           "-fgraphite*",
                                           "-floop-*",
                                           "-fno-loop-*",
                                           "-fsched-*",
                                           "-fno-sched-*",
                                           "-fgcse*",
                                           "-fno-gcse*",
                                           "-f*crossjumping",
                                           "-f*conserve-stack",
                                           "-f*var-tracking*",
                                           "-f*vect-cost-model*",
                                           "-f*code-hoisting",
                                           "-f*predictive-commoning",
                                           "-f*partial-inlining",
                                           "-f*split-loops",
                                           "-f*split-paths",
                                           "-f*thread-jumps",
                                           "-f*reorder-blocks*",
                                           "-f*reorder-functions",
                                           "-f*guess-branch-probability",
                                           "-f*if-conversion*",
                                           "-f*shrink-wrap*",
                                           "-f*store-merging",
                                           "-f*allow-store-data-races",
                                           "-f*aggressive-loop-optimizations",
                                           "-f*devirtualize*",
                                           "-f*lifetime-dse*",
                                           "-f*peephole*",
                                           "-falign-jumps*",
                                           "-falign-labels*",
                                           "-fopt-info*",
                                           "-fdump-tree-*",
                                           "-fdump-rtl-*",
                                           "-fdump-ipa-*",
                                           "-fcallgraph-info*",
                                           "-fdiagnostics-urls=*",
                                           "-fdiagnostics-plain-output",
                                           "-fdiagnostics-path-format=*",
                                           "-f*diagnostics-show-caret",
                                           "-ftrack-macro-expansion*",
                                           "-flto-partition=*",
                                           "-flto-compression-level=*",
                                           "-f*fat-lto-objects",
                                           "-f*use-linker-plugin",
                                           "-m*accumulate-outgoing-args",
                                           NULL};

/* Options whose value is the next word. */
static const char *const with_a_value[] = {
    "-[ABDILTUelouxz]", "-M[FJQT]",  "-X*",       "-include",   "-include-pch",
    "-imacros",         "-isystem",  "-iquote",   "-idirafter", "-iprefix",
    "-iwithprefix*",    "-isysroot", "--sysroot", "--param",    "-target",
    "-mllvm",           NULL};

/* What the user's arguments say about linking. */
struct request {
    bool has_linker_input, stops_early, is_static;
};

static bool is_system_boehm(const char *argument)
{
    return argument[0] != '-' && MATCHES(argument, "*/libgc.so", "*/libgc.so.[0-9]*", "*/libgc.a");
}

static void refuse_boehm_companions(const char *argument)
{
    if (MATCHES(argument, "-lcord", "-lgccpp", "-lgctba"))
        fail("%s was built for Boehm's collector, without barriers; compile its source with "
             "mayfly-cc instead",
             argument);
}

static void note(struct request *request, const char *argument, const char *language)
{
    bool is_file = argument[0] != '-' || !argument[1];
    bool is_header =
        strcmp(language, "none") == 0 ? MATCHES(argument, "*.h") : MATCHES(language, "*-header");
    request->has_linker_input |= is_file ? !is_header : MATCHES(argument, "-l*");
    request->stops_early |= MATCHES(argument, "-[cEMSr]", "-MM", "-fsyntax-only");
    request->is_static |= MATCHES(argument, "-static", "--static", "-static-pie");
}

static struct request translate(const struct words *arguments, struct words *translated)
{
    struct request request = {0};
    const char *language = "none";
    for (const char **at = arguments->at; at && *at; at++) {
        const char *argument = at[0], *next = at[1];
        refuse_boehm_companions(argument);
        if (matches(argument, only_for_gcc))
            continue;
        note(&request, argument, language);
        if (MATCHES(argument, "-x*") && next)
            language = argument[2] ? argument + 2 : next;
        add_word(translated, is_system_boehm(argument) ? "-lgc" : argument);
        if (matches(argument, with_a_value)) {
            if (!next)
                fail("argument to '%s' is missing", argument);
            add_word(translated, *++at);
        }
    }
    return request;
}

/* Under these options clang takes argv[0] for its own path, and runs that for each source file. */
static void add_call_back(struct words *command)
{
    ADD_WORDS(command, "-no-canonical-prefixes", "-fno-integrated-cc1", "-ccc-install-dir",
              CLANG_DIRECTORY, "-resource-dir", CLANG_RESOURCES);
}

static void add_compiling(struct words *command, const struct layout *layout)
{
    ADD_WORDS(command, "-D__MAYFLY_CC__=1", "-isystem", formatted("%s/include", layout->prefix),
              "-Wno-unknown-warning-option", "-Wno-ignored-optimization-argument");
}

static void add_rpath(struct words *command, const char *directory)
{
    ADD_WORDS(command, "-Xlinker", "-rpath", "-Xlinker", directory);
}

/* libmayfly interposes calls of libc, so it comes before any -lc and is never dropped. */
static void add_runtime(struct words *command, const struct layout *layout)
{
    ADD_WORDS(command, "-Wl,--push-state,--no-as-needed", "-lmayfly-cc", "-Xlinker",
              formatted("%s/libmayfly.so", layout->libraries), "-Wl,--pop-state");
    add_rpath(command, formatted("%s/lib", layout->prefix));
    add_rpath(command, layout->libraries);
}

struct words clang_arguments(const struct layout *layout, const struct words *arguments)
{
    struct words command = {0}, translated = {0};
    struct request request = translate(arguments, &translated);
    bool links = request.has_linker_input && !request.stops_early;
    if (links && request.is_static)
        fail("cannot link with -static: Mayfly needs glibc to be linked dynamically");

    ADD_WORDS(&command, "--start-no-unused-arguments");
    add_compiling(&command, layout);
    ADD_WORDS(&command, formatted("-L%s/lib", layout->prefix));
    if (links)
        add_runtime(&command, layout);
    add_word(&command, "--end-no-unused-arguments");

    add_list(&command, translated.at);

    /* These overrule the user's. Barriers go in after the last optimisation, so there can be none
     * at link time. */
    add_word(&command, "--start-no-unused-arguments");
    add_call_back(&command);
    ADD_WORDS(&command, "-fno-lto", "-isystem", layout->headers,
              formatted("-L%s", layout->libraries));
    add_word(&command, "--end-no-unused-arguments");
    return command;
}
