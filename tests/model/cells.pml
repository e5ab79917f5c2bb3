/* The colour bytes of one block, written a granule at a time by three threads: one claims cells,
 * one sweeps, and one shades through a stale word that may point anywhere. The block is free and
 * gets a new cell size, or else has holes and is in use while a full cycle sweeps it.
 *
 * protocol.pml gives an object one colour, which is sound if its granules end up alike. */
#include "common.pml"

mtype = { FRONTIER, RULE_9, RULE_10, TORN }

#define GRANULES 4
#define FIRST_OF(granule) (granule / size * size)

byte colour[GRANULES];
byte size; /* of a cell, in granules */
byte frontier;
bool swept_in_use;
byte objects; /* the granules that were claimed, or are alive from before */

proctype claim(bool fresh)
{
    byte start, at;
    IF(fresh) size = 2; frontier = 0 fi;
    do
    :: start = frontier;
       do
       :: start < GRANULES && colour[start] != FREE -> start++
       :: else -> break
       od;
       IF(start + size > GRANULES || swept_in_use && !BROKEN(TORN)) break fi;
       for (at : start .. start + size - 1) {
           colour[at] = YOUNG_1;
           ADD(objects, BIT(at))
       }
       frontier = start + size
    :: break
    od
}

proctype sweep()
{
    byte at, seen;
    swept_in_use = true;
    for (at : 0 .. GRANULES - 1) {
        seen = colour[at];
        IF(seen == BLACK_0 || BROKEN(RULE_10)) colour[at] = seen & ~BLACK_0 fi
    }
}

proctype shade()
{
    byte at, first;
    select (at : 0 .. GRANULES - 1);
    IF(colour[at] == YOUNG_1 || BROKEN(RULE_9) && colour[at] == FREE)
        IF(at < frontier || BROKEN(FRONTIER))
            first = FIRST_OF(at);
            for (at : first .. first + size - 1) {
                colour[at] = BLACK_1
            }
        fi
    fi
}

init
{
    byte at;
    atomic {
        if
        :: size = 1; frontier = GRANULES; run claim(true)
        :: size = 2;
           for (at : 0 .. 1) { /* each cell is free, dead or alive */
               if
               :: skip
               :: colour[2 * at] = BLACK_0
               :: colour[2 * at] = BLACK_1; ADD(objects, 3 << 2 * at)
               fi;
               colour[2 * at + 1] = colour[2 * at]
           }
           run claim(false);
           run sweep()
        fi;
        run shade()
    }
    timeout;
    for (at : 0 .. GRANULES - 1) {
        assert(colour[at] == colour[FIRST_OF(at)]);
        assert((colour[at] != FREE) == HAS(objects, at))
    }
}
