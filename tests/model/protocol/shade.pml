/* Shading and marking. Each d_step or atomic is one step; others may run between any two. */

/* Verdicts on an object. */
#define NOTHING 0
#define FOR_THIS_CYCLE 1
#define FOR_THE_NEXT 2
#define DEAD 3

/* Thread t has read `word`, and then reads the object's colour. */
inline judge(object)
{
    parity = PARITY_OF(word);
    if
    :: COLOUR(t, object) & CONDEMNED_IN(word) ->
        verdict = (word & DONE && !BROKEN(RULE_5_DONE) -> DEAD : FOR_THIS_CYCLE)
    :: COLOUR(t, object) & ANY_YOUNG & ~CONDEMNED_IN(word) && !(word & IGNORES_NEWBORNS) ->
        verdict = FOR_THE_NEXT;
        parity = PARITY_OF(COLOUR(t, object))
    :: else -> verdict = NOTHING
    fi
}

inline make_dirty()
{
    if
    :: BROKEN(RULE_5_DIRTY)
    :: else ->
        if
        :: marking & DONE -> verdict = DEAD
        :: CONDEMNED_IN(marking) != CONDEMNED_IN(word) && !BROKEN(RULE_5_LATE) -> verdict = DEAD
        :: else -> REMOVE(marking, CLEAN)
        fi
    fi
}

/* Acts on the verdict. `finish` is the caller's last step, which needs no state of its own. */
#define shade(object, finish)                                              \
    if                                                                     \
    :: d_step { verdict == FOR_THIS_CYCLE && word & CLEAN -> make_dirty() } \
       d_step { blacken(object); finish; verdict = NOTHING }               \
    :: d_step {                                                            \
           !(verdict == FOR_THIS_CYCLE && word & CLEAN) ->                 \
           blacken(object); finish; verdict = NOTHING                      \
       }                                                                   \
    fi

inline blacken(object)
{
    IF(verdict == FOR_THIS_CYCLE || verdict == FOR_THE_NEXT)
        paint(t, object, BLACK_IN(word));
        ADD(thread[t].chunk[parity], BIT(object));
        IF(verdict == FOR_THIS_CYCLE) thread[t].shaded_condemned = true fi
    fi;
    word = 0;
    parity = 0
}

/* Shades a whole set within one step, for thread s and into the grey set of parity p. */
byte to_shade;
inline shade_set(s, p)
{
    IF(HAS(to_shade, 1)) colour[1] = BLACK_IN(marking) fi;
    IF(HAS(to_shade, 2)) colour[2] = BLACK_IN(marking) fi;
    IF(HAS(to_shade, 3)) colour[3] = BLACK_IN(marking) fi;
    ADD(thread[s].chunk[p], to_shade);
    to_shade = 0
}

/* A scan of roots leaves newborns alone (rule 11). */
#define shade_roots(s, roots) to_shade = roots; shade_condemned(s)
inline shade_condemned(s)
{
    to_shade = to_shade & PAINTED(CONDEMNED_IN(marking) | (BROKEN(RULE_11) -> ANY_YOUNG : 0));
    IF(marking & DONE) to_shade = 0 fi;
    IF(to_shade) REMOVE(marking, CLEAN); thread[s].shaded_condemned = true fi;
    shade_set(s, PARITY_OF(marking))
}

inline flush(s)
{
    ADD(grey[0], thread[s].chunk[0]);
    ADD(grey[1], thread[s].chunk[1]);
    thread[s].chunk[0] = 0;
    thread[s].chunk[1] = 0
}

inline report(s)
{
    flush(s);
    IF(thread[s].shaded_condemned && !BROKEN(RULE_4)) REMOVE(marking, CLEAN) fi;
    thread[s].shaded_condemned = false
}

#define TAKEN (SET_OF(in_hand[0]) | SET_OF(in_hand[1]) | SET_OF(in_hand[2]))
#define DRAINED (!grey[PARITY_OF(marking)] && (!TAKEN || BROKEN(RULE_12)))

/* Marker m has read `word` from `admitted`. It takes one grey object. */
inline take(m)
{
    IF(grey[PARITY_OF(word)])
        pick(in_hand[m], grey[PARITY_OF(word)]);
        REMOVE(grey[PARITY_OF(word)], BIT(in_hand[m]))
    fi
}

inline scan(m)
{
    d_step {
        if
        :: !in_hand[m] || admitted == word || BROKEN(LATE_MARKER) ->
            child = TRACED(in_hand[m]);
            IF(!(colour[child] & CONDEMNED_IN(word))) child = 0 fi
        :: else -> /* it was held up, and took a later cycle's work */
            ADD(grey[PARITY_OF(word)], BIT(in_hand[m]));
            in_hand[m] = 0
        fi
    }
    d_step {
        IF(child)
            assert(colour[child] != FREE);
            colour[child] = BLACK_IN(word);
            ADD(grey[PARITY_OF(word)], BIT(child))
        fi;
        in_hand[m] = 0;
        child = 0;
        word = 0
    }
}

active proctype marker()
{
    short word;
    byte child;
end:
    do
    :: STEPS {
           atomic { admitted && grey[PARITY_OF(admitted)] -> word = admitted; take(COLLECTOR) }
           scan(COLLECTOR)
       }
    od
}
