/* The cycle under plain stores. One thread moves pointers with no barrier, the kernel notes written
 * pages, and a marker runs beside the thread between stops. Nothing reachable is ever swept.
 *
 * Each object has one field and a page of its own. With PROCEDURE, the field of object 1 lies outside
 * the heap, where only a mark procedure finds it. */
#include "common.pml"

mtype = { PROTECT_LATE, SKIP_YOUNG, LAST_PAGES, LOST_IS_CLEAN, PROCEDURE_ONCE, NEWBORNS,
          STOP_ANYWHERE, MARKER_STAYS }

#define OBJECTS 2
#define ALL (BIT(OBJECTS + 1) - 2)
#ifndef PROCEDURE
#define PROCEDURE 0
#endif
#define OUTSIDE (PROCEDURE -> BIT(1) : 0)

/* Sets of objects. */
byte made, black, old, grey, protected;
byte newborn;     /* neither scanned nor swept by this cycle */
byte top;         /* the highest object that there has ever been */
byte field[OBJECTS + 1], hand[2];
byte in_pieces;   /* a pointer that the thread holds where no scan can see it */
bool stopped, marking, admitted, inside;

inline shade(object)
{
    IF(HAS(made & ~black & ~newborn, object)) ADD(black, BIT(object)); ADD(grey, BIT(object)) fi
}

inline store(object, value)
{
    field[object] = value;
    REMOVE(protected, BIT(object) & ~OUTSIDE)
}

active proctype thread()
{
    byte n;
end:
    do
    :: atomic { !stopped ->
       if
       :: made != ALL && !in_pieces ->
          pick(n, ALL & ~made);
          ADD(made, BIT(n));
          IF(marking && BROKEN(NEWBORNS)) ADD(newborn, BIT(n)) fi;
          IF(n > top) top = n fi;
          store(n, 0);
          hand[0] = n
       :: hand[0] -> hand[0] = field[hand[0]]
       :: hand[0] -> store(hand[0], hand[1])
       :: n = hand[0]; hand[0] = hand[1]; hand[1] = n
       :: hand[0] = 0
       :: !PROCEDURE && !(in_pieces && hand[0]) -> n = in_pieces; in_pieces = hand[0]; hand[0] = n
       :: protected = (BROKEN(LOST_IS_CLEAN) -> ALL : 0) /* a fork, or a closed descriptor */
       fi;
       n = 0;
       assert(!((BIT(hand[0]) | BIT(hand[1]) | BIT(in_pieces)) & ALL & ~made)) }
    od
}

/* It reads the heap's top once, and takes higher addresses for numbers. */
active proctype marker()
{
    byte object, value, known_top;
end:
    do
    :: atomic { admitted && grey -> inside = true; known_top = top }
       atomic {
           pick(object, grey);
           REMOVE(grey, BIT(object));
           value = (HAS(OUTSIDE, object) && !stopped -> 0 : field[object]);
           object = 0
       }
       atomic { IF(value <= known_top) shade(value) fi; value = 0; known_top = 0; inside = false }
    od
}

inline dismiss()
{
    admitted = false;
    !inside
}

/* Leaves the page in `written` only if it counts as that. */
inline rescan_page(page)
{
    atomic {
        IF(page & OUTSIDE && BROKEN(PROCEDURE_ONCE) || page & protected & ~OUTSIDE)
            REMOVE(written, page)
        fi;
        if
        :: !BROKEN(PROTECT_LATE) -> ADD(protected, written & page)
        :: skip
        fi;
        ADD(grey, written & page & black)
    }
}

/* Makes the black objects in written pages grey, and may protect those pages again. It chooses the
 * spans first, and the thread may run between one page and the next. */
inline rescan(young_too)
{
    written = (young_too && !BROKEN(SKIP_YOUNG) -> made : old);
    rescan_page(BIT(2));
    rescan_page(BIT(1));
    IF(BROKEN(PROTECT_LATE))
        admitted = true;
        !grey && !inside;
        ADD(protected, written)
    fi;
    written = 0
}

inline stop()
{
    atomic { !in_pieces || BROKEN(STOP_ANYWHERE) -> stopped = true }
}

inline mark_roots()
{
    atomic { shade(hand[0]); shade(hand[1]); admitted = true }
}

active proctype cycle()
{
    byte written;
    do
    :: stop();
       marking = true;
       if
       :: black = 0 /* a full cycle */
       :: rescan(false)
       fi;
       mark_roots();
       do
       :: atomic { !grey && !inside -> break }
       :: dismiss(); /* the stop is over its budget */
          stopped = false;
          do
          :: admitted = true;
             IF(!BROKEN(MARKER_STAYS)) dismiss() fi;
             rescan(true)
          :: admitted = true;
             dismiss();
             break
          od;
          stop();
          IF(!BROKEN(LAST_PAGES)) rescan(true) fi;
          mark_roots()
       od;
       atomic {
           admitted = false;
           marking = false;
           made = black | newborn;
           old = black;
           newborn = 0;
           for (written : 1 .. OBJECTS) { IF(!HAS(made, written)) field[written] = 0 fi }
           written = 0;
           stopped = false
       }
    od
}
