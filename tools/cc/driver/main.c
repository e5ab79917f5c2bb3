/* mayfly-cc: clang, with a write barrier on every store that may hold a pointer.
 *
 * It becomes clang's driver, under its own name and with the hook preloaded, which puts the
 * barriers into the job for each source file. */
#include "../fail.h"
#include "../hook.h"
#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static void preload_hook(const struct layout *layout)
{
    const char *path = formatted("%s/" HOOK_FILE, layout->prefix), *users = getenv("LD_PRELOAD");
    int hook = open(path, O_RDONLY);
    if (hook < 0)
        fail("cannot open %s: %s", path, strerror(errno));
    setenv("LD_PRELOAD", formatted(HOOK_PRELOAD "%s%s", hook, users ? ":" : "", users ? users : ""),
           true);
}

int main(int argc, char **argv)
{
    struct layout layout = find_layout();
    struct words arguments = {0}, command = {0};
    for (int i = 1; i < argc; i++)
        add_expanded(&arguments, argv[i]);
    const char *first = arguments.count ? arguments.at[0] : "";
    if (strcmp(first, "--print-gc-prefix") == 0)
        return puts(layout.prefix) < 0;

    if (!MATCHES(first, "-cc1*"))
        arguments = clang_arguments(&layout, &arguments);
    ADD_WORDS(&command, layout.self, formatted(HOOK_ARGUMENT "%s", layout.prefix));
    add_arguments(&command, &arguments);
    preload_hook(&layout);
    execv(CLANG, (char *const *)command.at);
    fail("cannot run %s: %s", CLANG, strerror(errno));
}
