/* Finds Mayfly's files relative to the running command, so that an installation can be moved. */
#include "layout.h"

#include <err.h>
#include <libgen.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define LANDMARK "/lib/libgc.so.1"

enum { EXIT_NOT_INSTALLED = 125 };

static bool resolve(char found[PATH_MAX], const char *folder, const char *relative)
{
    char path[2 * PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", folder, relative);
    return realpath(path, found);
}

const struct layout *find_layout(void)
{
    static struct layout layout;
    char self[PATH_MAX], landmark[PATH_MAX];
    if (!resolve(self, "/proc/self", "exe"))
        err(EXIT_NOT_INSTALLED, "cannot read /proc/self/exe");
    const char *home = dirname(self);
    bool is_installed = resolve(landmark, home, INSTALLED_PREFIX LANDMARK);
    if (!is_installed && !resolve(landmark, home, BUILT_PREFIX LANDMARK))
        errx(EXIT_NOT_INSTALLED, "Mayfly is not wholly installed: cannot find %s/%s", home,
             INSTALLED_PREFIX LANDMARK);
    resolve(layout.prefix, home, is_installed ? INSTALLED_PREFIX : BUILT_PREFIX);
    resolve(layout.headers, home, is_installed ? INSTALLED_HEADERS : BUILT_HEADERS);
    resolve(layout.libraries, home, is_installed ? INSTALLED_LIBRARIES : BUILT_LIBRARIES);
    return &layout;
}
