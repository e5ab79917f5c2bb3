/* Runs a program with Mayfly's libgc.so.1 preloaded. The loader then takes that for every library
 * of that name, whatever the search paths say, and children inherit the setting. */
#include "run.h"

#include "layout.h"
#include "linkage.h"
#include "support.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* As env and the shell have them. */
enum { EXIT_CANNOT_PRELOAD = 125, EXIT_CANNOT_RUN = 126, EXIT_NOT_FOUND = 127 };

static const char usage[] =
    "Usage: mayfly run PROGRAM [ARGUMENT...]\n"
    "Runs a program that was built for Boehm's collector on Mayfly, with the programs that it\n"
    "starts and the libraries that it loads. The exit status is the program's.\n";

static bool is_program(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

/* The file that execvp will choose, or NULL. */
static char *find_program(const char *name)
{
    if (strchr(name, '/'))
        return is_program(name) ? new_text("%s", name) : NULL;
    const char *search = getenv("PATH");
    char *folders = new_text("%s", search ? search : "/bin:/usr/bin"), *path = NULL;
    for (char *rest = folders, *folder; !path && (folder = strsep(&rest, ":"));) {
        path = new_text("%s/%s", *folder ? folder : ".", name);
        if (!is_program(path)) {
            free(path);
            path = NULL;
        }
    }
    free(folders);
    return path;
}

/* Says what stands in the way, if anything. Returns whether preloading can be of use. */
static bool examine(const char *name, const char *path)
{
    char *holder = NULL;
    enum linkage linkage = linkage_of(path, &holder);
    if (linkage == BUNDLES_BOEHM)
        complain("%s bundles its own copy of Boehm's collector, which cannot be replaced, so %s "
                 "runs without Mayfly; rebuild it against the shared libgc",
                 holder, name);
    else if (linkage == LACKS_BOEHM)
        complain("%s has no Boehm collector to replace; only what it loads or starts later can run "
                 "on Mayfly",
                 name);
    else if (linkage == IGNORES_PRELOADS)
        complain("%s changes its user or group, so the loader will not put it on Mayfly", name);
    free(holder);
    /* A bundled copy in a library would call some of our functions and some of its own. */
    return linkage != BUNDLES_BOEHM;
}

/* Takes over `first`. */
static void prepend(const char *variable, char *first)
{
    const char *others = getenv(variable);
    char *value = others && *others ? new_text("%s:%s", first, others) : new_text("%s", first);
    setenv(variable, value, true);
    free(value);
    free(first);
}

/* libmayfly is named too, since it must come before libc to wrap blocking calls. */
static void preload(const struct layout *layout)
{
    if (strpbrk(layout->prefix, ":;")) {
        complain("the loader cannot take a path with ':' or ';' in it; move Mayfly out of %s",
                 layout->libraries);
        exit(EXIT_CANNOT_PRELOAD);
    }
    /* AddressSanitizer would end a program at the sight of any preload. Mayfly leaves malloc to
     * it. */
    prepend("ASAN_OPTIONS", new_text("verify_asan_link_order=0"));
    if (!strchr(layout->prefix, ' ')) {
        prepend("LD_PRELOAD", new_text("%s/" MAYFLY_SONAME ":%s/lib/libgc.so.1", layout->libraries,
                                       layout->prefix));
        return;
    }
    /* LD_PRELOAD cannot hold a blank, so the loader must search. It searches the program's RPATH
     * first, so libgc goes by a second name, which Boehm's does not have. */
    prepend("LD_LIBRARY_PATH", new_text("%s/lib:%s", layout->prefix, layout->libraries));
    prepend("LD_PRELOAD", new_text(MAYFLY_SONAME ":libmayfly-gc.so"));
}

static _Noreturn void run_program(char **words)
{
    char *path = find_program(words[0]);
    if (path && examine(words[0], path))
        preload(find_layout());
    free(path);
    execvp(words[0], words);
    int error = errno;
    complain("cannot run %s: %s", words[0], strerror(error));
    exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static bool is(const char *word, const char *expected)
{
    return word && strcmp(word, expected) == 0;
}

void run_program_if_asked(char **argv)
{
    if (!argv[0] || !is(argv[1], "run"))
        return;
    if (is(argv[2], "--help") || is(argv[2], "-h"))
        exit(fputs(usage, stdout) < 0 || fflush(stdout));
    char **words = argv + 2 + is(argv[2], "--");
    if (!words[0] || (argv[2][0] == '-' && !is(argv[2], "--"))) {
        fputs(usage, stderr);
        exit(EXIT_USAGE);
    }
    run_program(words);
}
