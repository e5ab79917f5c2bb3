/* Passes the user's arguments on, and adds Mayfly's headers and libraries. The compiler itself
 * decides what to run, and reports what is wrong. */
#include "command.h"

#include "fail.h"

#include <string.h>

/* Options whose value is the next word. */
static const char *const with_a_value[] = {
    "-[ABDILTUelouxz]", "-M[FJQT]",  "-X*",       "-include",   "-include-pch",
    "-imacros",         "-isystem",  "-iquote",   "-idirafter", "-iprefix",
    "-iwithprefix*",    "-isysroot", "--sysroot", "--param",    "-target",
    "-mllvm",           NULL};

/* What the user's arguments ask for. */
struct request {
    bool has_linker_input, has_source, stops_early, only_preprocesses, is_static;
};

static bool is_system_boehm(const char *argument)
{
    return argument[0] != '-' && MATCHES(argument, "*/libgc.so", "*/libgc.so.[0-9]*", "*/libgc.a");
}

static void note(struct request *request, const char *argument, const char *language)
{
    bool is_file = argument[0] != '-' || !argument[1];
    bool is_header =
        strcmp(language, "none") == 0 ? MATCHES(argument, "*.h") : MATCHES(language, "*-header");
    request->has_linker_input |= is_file ? !is_header : MATCHES(argument, "-l*");
    request->has_source |= is_file && MATCHES(argument, "*.[cC]", "*.cc", "*.c[px][px]");
    request->only_preprocesses |= MATCHES(argument, "-[EM]", "-MM");
    request->stops_early |= MATCHES(argument, "-[cEMSr]", "-MM", "-fsyntax-only");
    request->is_static |= MATCHES(argument, "-static", "--static", "-static-pie");
}

static struct request translate(const struct words *arguments, struct words *translated)
{
    struct request request = {0};
    const char *language = "none";
    for (const char **at = arguments->at; at && *at; at++) {
        const char *argument = at[0], *next = at[1];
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

/* These follow the user's, since a precompiled header must be the first to be included. */
static void add_headers(struct words *command, const struct layout *layout, struct request request)
{
    /* Naming the usual folder would move it forward, and break the headers that use
     * include_next. */
    if (strcmp(layout->headers, "/usr/include") != 0)
        ADD_WORDS(command, "-isystem", layout->headers);
    /* People also use the preprocessor alone on text that is not C, which must stay as it is. */
    if (request.has_source || !request.only_preprocesses)
        ADD_WORDS(command, "-include", formatted("%s/mayfly/detail/cc.h", layout->headers));
}

static void add_library(struct words *command, const char *path)
{
    ADD_WORDS(command, "-Wl,--push-state,-Bdynamic,--no-as-needed", "-Xlinker", path,
              "-Wl,--pop-state");
}

/* libmayfly wraps calls of libc, so it comes before any -lc. */
static void add_runtime(struct words *command, const struct layout *layout)
{
    const char *private_libraries = formatted("%s/lib", layout->prefix);
    add_library(command, formatted("%s/libmayfly.so", layout->libraries));
    ADD_WORDS(command, "-L", private_libraries, "-Xlinker", "-rpath", "-Xlinker", private_libraries,
              "-Xlinker", "-rpath", "-Xlinker", layout->libraries);
}

struct words compiler_command(const char *compiler, const struct layout *layout,
                              const struct words *arguments)
{
    struct words added = {0}, translated = {0}, command = {0};
    struct request request = translate(arguments, &translated);
    bool links = request.has_linker_input && !request.stops_early;
    if (links && request.is_static)
        fail("cannot link with -static, since Mayfly's libgc is only a shared library");

    add_word(&added, FIRST_ARGUMENT);
    if (MATCHES(compiler, "*clang*"))
        add_word(&added, "-Qunused-arguments");
    ADD_WORDS(&added, "-isystem", formatted("%s/include", layout->prefix));
    if (links)
        add_runtime(&added, layout);
    add_list(&added, translated.at);
    add_headers(&added, layout, request);
    /* The library that is named last starts first. So libgc has chosen plain stores before another
     * library's constructor can allocate. */
    if (links) {
        ADD_WORDS(&added, "-L", layout->libraries);
        add_library(&added, formatted("%s/lib/libgc.so", layout->prefix));
    }
    add_word(&command, compiler);
    add_arguments(&command, &added);
    return command;
}
