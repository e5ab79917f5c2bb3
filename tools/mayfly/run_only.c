/* The `mayfly` command where Jansson or libdw was not found, which the commands on snapshots
 * need. */
#include "run.h"
#include "support.h"

int main(int argc, char **argv)
{
    (void)argc;
    run_program_if_asked(argv);
    complain("this is version " MAYFLY_VERSION
             " built without Jansson or libdw, so its only command is: "
             "mayfly run PROGRAM [ARGUMENT...]");
    return EXIT_USAGE;
}
