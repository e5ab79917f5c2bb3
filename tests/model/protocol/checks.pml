/* What must hold. Besides these, nobody may paint a free cell, and no weak read may give one. */

byte in_reach;
inline reach_further()
{
    IF(HAS(in_reach, 1)) ADD(in_reach, SET_OF(TRACED(1))) fi;
    IF(HAS(in_reach, 2)) ADD(in_reach, SET_OF(slot[2])) fi;
    IF(HAS(in_reach, 3)) ADD(in_reach, SET_OF(slot[3])) fi;
    IF(HAS(in_reach, 1) && HAS(in_reach, slot[1])) ADD(in_reach, SET_OF(slot[VALUE])) fi
}

/* Nothing that the program can reach is swept, nor anything whose finalizer has yet to run. */
inline assert_unreachable(object)
{
    in_reach = thread[0].held | thread[1].held | fiber[0].held | fiber[1].held | fiber[2].held;
    ADD(in_reach, SET_OF(slot[RANGE]) | SET_OF(slot[STACK]) | SET_OF(slot[GLOBAL]));
    ADD(in_reach, pinned | finalizable | BUFFERED);
    reach_further();
    reach_further();
    assert(!HAS(in_reach, object));
    in_reach = 0
}

/* The invariant, in every state. A breakage must do worse than violate it, so it is off for them.
 * With store buffers it is true only of what memory is about to hold. */
#define QUEUED(s) (thread[s].chunk[0] | thread[s].chunk[1])
#define GREY (grey[0] | grey[1] | remembered[0] | remembered[1] | QUEUED(0) | QUEUED(1) | TAKEN)
#define NEWBORN (ANY_YOUNG & ~CONDEMNED_IN(marking))
#define POINTS_TO(o, colours) (colour[TRACED(o)] & (colours))
#define BLACK_TO_WHITE(o) \
    (colour[o] == black && !HAS(GREY, o) && POINTS_TO(o, ~black & ~(full_only -> NEWBORN : 0)))
#define NEWBORN_TO_CONDEMNED(o) (colour[o] & NEWBORN && POINTS_TO(o, CONDEMNED_IN(marking)))
#define VIOLATES(o) (!BREAK && barrier_on && (BLACK_TO_WHITE(o) || NEWBORN_TO_CONDEMNED(o)))

#ifndef BUFFERS
active proctype invariant()
{
end:
    if
    :: VIOLATES(1)
    :: VIOLATES(2)
    :: VIOLATES(3)
    fi;
    assert(false)
}
#endif
