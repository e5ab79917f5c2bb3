/* mayfly-cc: clang, with a write barrier on every store that may hold a pointer.
 *
 * It runs twice over. Called by the user, it becomes clang's driver, under its own name. That
 * driver calls it back with -cc1 for each source file, and then it puts the barriers in. */
#include "../fail.h"
#include "command.h"
#include "compile.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static void become_clang(const struct words *command)
{
    execv(CLANG, as_argv(command));
    fail("cannot run %s: %s", CLANG, strerror(errno));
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
    if (generates_code(&arguments))
        return compile_with_barriers(&layout, &arguments);
    if (MATCHES(first, "-cc1*")) {
        add_word(&command, CLANG);
        add_list(&command, arguments.at);
    } else {
        command = clang_command(&layout, &arguments);
    }
    become_clang(&command);
}
