/* Runs the scenario that its argument names, from this program or from a library that it links. */
#include "scenario.h"

int main(int count, char **arguments)
{
    return run_scenario(count == 2 ? arguments[1] : "");
}
