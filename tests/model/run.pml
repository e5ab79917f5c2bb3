/* The inline allocation from a run, and a signal that answers step 3 between any two of its
 * instructions. The run's colour is then condemned, so a cell from it must have been shaded. */
#include "common.pml"

mtype = { LIMIT_FIRST, IN_FLIGHT }

byte cursor = 1, limit = 3, frontier = 3; /* cells are 1 and 2 */
byte start;                               /* a register */
byte held, shaded;
bool answered;

active proctype allocate()
{
    byte end_of_run;
    do
    :: IF(BROKEN(LIMIT_FIRST)) end_of_run = limit fi;
       start = cursor;
       IF(!BROKEN(LIMIT_FIRST)) end_of_run = limit fi;
       IF(start >= end_of_run) break fi;
       cursor = start + 1;
       d_step { ADD(held, BIT(start)); start = 0; assert(!answered || !(held & ~shaded)) }
    od
}

active proctype signal()
{
    d_step {
        frontier = cursor + (cursor < limit && !BROKEN(IN_FLIGHT));
        limit = 0;
        shaded = (held | BIT(start)) & (BIT(frontier) - 1);
        answered = true
    }
}
