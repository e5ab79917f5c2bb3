/* Weak references, weak maps and finalizers. */

inline vouch()
{
    IF(verdict != DEAD)
        assert(!value || colour[value] != FREE);
        ADD(me.held, SET_OF(value))
    fi;
    me.peeked = 0;
    me.busy = false;
    from = 0;
    value = 0;
    word = 0
}

#define ENDING (word & (CLEAN | DONE) && colour[value] & CONDEMNED_IN(word))
#define CHANGED (slot[from] != value && !BROKEN(RULE_5_REREAD))

/* While marking is dirty a round is still to come, so the value needs no shading. Where the code
 * goes round again, this gives up: the thread is free to start anew. */
inline weak_load()
{
    atomic {
        MAY(WEAK) && HAS(me.held, 1) ->
        if
        :: from = 1
        :: MAY(MAPS) && HAS(me.held, slot[1]) -> from = VALUE
        fi;
        if
        :: value = slot[from]; me.peeked = SET_OF(value)
        :: enter() /* the slow path reads the word first */
        fi
    }
    d_step { if :: me.busy -> value = slot[from] :: else -> word = marking fi }
    d_step {
        IF(ENDING) if :: me.busy -> judge(value) :: else -> verdict = DEAD fi fi;
        IF(verdict != FOR_THIS_CYCLE) word = 0; parity = 0 fi
    }
    d_step { IF(CHANGED) verdict = DEAD fi }
    shade(value, vouch())
}

/* A young cycle looks only at what was born with the objects that it condemns. */
#define IS_WALKED(object) (is_full || HAS(born[PARITY_OF(marking)], object))

#define VALUE_IS_DUE (IS_WALKED(1) && IS_CONDEMNED(slot[VALUE]) && !IS_CONDEMNED(1) && \
                      !IS_CONDEMNED(slot[1]))

inline shade_ephemerons()
{
    IF(USED(MAPS) && VALUE_IS_DUE) shade_roots(COLLECTOR, SET_OF(slot[VALUE])) fi;
    report(COLLECTOR)
}

inline clear_weak()
{
    d_step { IF(IS_WALKED(1) && IS_CONDEMNED(slot[1])) slot[1] = 0; slot[VALUE] = 0 fi }
}

/* The queue of finalizers that are due is a root of the same kind as a pin. */
inline resurrect()
{
    d_step {
        due = finalizable & PAINTED(CONDEMNED_IN(marking));
        to_shade = due;
        shade_set(COLLECTOR, PARITY_OF(marking));
        report(COLLECTOR);
        admitted = marking
    }
    do
    :: d_step { DRAINED && USED(MAPS) && VALUE_IS_DUE ->
           to_shade = SET_OF(slot[VALUE]);
           shade_set(COLLECTOR, PARITY_OF(marking));
           report(COLLECTOR)
       }
    :: atomic { DRAINED && !(USED(MAPS) && VALUE_IS_DUE) ->
           REMOVE(finalizable, due);
           ADD(pinned, due);
           due = 0;
           break
       }
    od
}
