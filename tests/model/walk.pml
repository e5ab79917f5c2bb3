/* One round of step 5, as walks over glibc's list of threads (rule 7). There is one white pointer.
 * A creator may pass it to a short thread, which may return it to a joiner. Someone has it when the
 * round ends, so the round must be dirty. */
#include "common.pml"

mtype = { RULE_7_ARGUMENT, RULE_7_RESULT, RULE_7_LOST, RULE_7_ONE_WALK }
mtype = { ABSENT, UNSTARTED, RUNNING, ENDED }

#define CREATOR 1
#define JOINER 2
#define SHORT 3

mtype life = ABSENT;    /* of the short thread */
bool argument, result;  /* whether its descriptor has the pointer there */
byte holders, answered; /* sets of threads */
bool locked, list_changed;
bool published, dirty;

inline answer(t)
{
    IF(HAS(holders, t) || t == SHORT && (argument || result)) dirty = true fi;
    ADD(answered, BIT(t))
}

proctype answers()
{
end:
    do
    :: d_step { published && !HAS(answered, CREATOR) -> answer(CREATOR) }
    :: d_step { published && !HAS(answered, JOINER) -> answer(JOINER) }
    :: d_step { published && !HAS(answered, SHORT) && life == RUNNING -> answer(SHORT) }
    od
}

/* glibc lists a thread before it has its argument. */
proctype create()
{
    d_step { !locked -> life = UNSTARTED; list_changed = true }
    argument = true;
    REMOVE(holders, BIT(CREATOR));
    life = RUNNING
}

proctype end_and_join()
{
    d_step { life == RUNNING -> result = argument || HAS(holders, SHORT) }
    life = ENDED;
    ADD(holders, BIT(JOINER));
    d_step { !locked -> life = ABSENT; list_changed = true }
}

inline visit(t)
{
    if
    :: t == SHORT && life == ABSENT
    :: t == SHORT && (life == UNSTARTED || life == ENDED) ->
        IF(argument && !BROKEN(RULE_7_ARGUMENT)) dirty = true fi;
        IF(result && !BROKEN(RULE_7_RESULT)) dirty = true fi;
        met_idle = true
    :: t != SHORT || life == RUNNING -> IF(!HAS(answered, t)) all_answered = false fi
    fi
}

/* The list may be in any order, and time may run out. */
inline walk()
{
    left = BIT(CREATOR) | BIT(JOINER) | BIT(SHORT);
    do
    :: atomic { left -> pick(next, left); REMOVE(left, BIT(next)); visit(next) }
    :: left -> all_answered = false; break
    :: !left -> break
    od
}

proctype ask()
{
    byte left, next;
    bool all_answered, met_idle;
    do
    :: locked = true;
       IF(list_changed && published && !BROKEN(RULE_7_LOST)) dirty = true fi;
       list_changed = false;
       published = true;
       all_answered = true;
       met_idle = false;
       walk();
       IF(all_answered && met_idle && !BROKEN(RULE_7_ONE_WALK)) walk() fi;
       locked = false;
       IF(all_answered) break fi
    od;
    assert(dirty)
}

init
{
    atomic {
        if
        :: holders = BIT(CREATOR); run create()
        :: holders = BIT(SHORT); life = RUNNING
        fi;
        run end_and_join();
        run answers();
        run ask()
    }
}
