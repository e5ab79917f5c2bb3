/* Finds Mayfly's files relative to the driver, so that an installation can be moved. */
#include "layout.h"

#include "../fail.h"
#include "../hook.h"
#include "../words.h"

#include <errno.h>
#include <libgen.h>
#include <string.h>
#include <unistd.h>

static const struct layout candidates[] = {
    {NULL, INSTALLED_PREFIX, INSTALLED_HEADERS, INSTALLED_LIBRARIES},
    {NULL, BUILT_PREFIX, BUILT_HEADERS, BUILT_LIBRARIES},
};

static const char *resolved(const char *directory, const char *relative)
{
    const char *path = formatted("%s/%s", directory, relative);
    const char *real = realpath(path, NULL);
    if (!real)
        fail("cannot find %s: %s", path, strerror(errno));
    return real;
}

struct layout find_layout(void)
{
    const char *self = resolved("/proc/self", "exe");
    const char *home = dirname(formatted("%s", self));
    for (size_t i = 0; i < sizeof candidates / sizeof *candidates; i++) {
        const struct layout *it = &candidates[i];
        if (access(formatted("%s/%s/" HOOK_FILE, home, it->prefix), F_OK) == 0)
            return (struct layout){self, resolved(home, it->prefix), resolved(home, it->headers),
                                   resolved(home, it->libraries)};
    }
    fail("Mayfly is not wholly installed: cannot find %s/%s/" HOOK_FILE, home, INSTALLED_PREFIX);
}
