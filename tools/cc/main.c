/* mayfly-cc: the system's compiler, for programs that store pointers with no barrier. */
#include "command.h"
#include "fail.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    const struct layout *layout = find_layout();
    const char *compiler = getenv("MAYFLY_COMPILER"), *first = argc > 1 ? argv[1] : "";
    if (!compiler || !*compiler)
        compiler = "cc";
    if (strcmp(first, "--print-gc-prefix") == 0)
        return puts(layout->prefix) < 0;
    if (strcmp(first, FIRST_ARGUMENT) == 0)
        fail("%s leads back to mayfly-cc; set MAYFLY_COMPILER to a real compiler", compiler);

    struct words arguments = {0};
    for (int i = 1; i < argc; i++)
        add_expanded(&arguments, argv[i]);
    struct words command = compiler_command(compiler, layout, &arguments);
    execvp(compiler, (char *const *)command.at);
    fail("cannot run %s: %s", compiler, strerror(errno));
}
