/* The cycle. It is a process of its own, since any thread that has the cycle lock may take a step. */

#define ALL_ANSWERED (!asked)

inline condemn(colours)
{
    marking = (colours) | black << 4 | (full_only -> IGNORES_NEWBORNS : 0)
}

/* Step 1. The pause after it may be as long as the threads like, so to take it early is no case of
 * its own. */
inline disarm()
{
    barrier_on = false;
    marking = DONE | IGNORES_NEWBORNS;
    ask(false)
}

/* Step 2 of a full cycle, after dropping the grey set. */
inline arm()
{
    grey[0] = 0;
    grey[1] = 0;
    is_full = true;
    if
    :: full_only = false
    :: CYCLES & FULL_ONLY -> full_only = true
    fi;
    black = black ^ ANY_BLACK;
    barrier_on = true;
    condemn(ANY_BLACK & ~black | young);
    IF(BROKEN(RULE_6_ORDER)) shade_pins_and_ranges() fi;
    IF(!BROKEN(STEP_2_FULL)) ask(!BROKEN(RULE_3)) fi
}

inline arm_young()
{
    full_only = false;
    condemn(young);
    IF(!BROKEN(STEP_2_YOUNG)) ask(false) fi
}

/* Step 3. */
inline flip()
{
    young = young ^ ANY_YOUNG;
    ask(true);
    IF(BROKEN(STEP_4_WAIT)) admitted = marking fi
}

inline shade_pins_and_ranges()
{
    shade_roots(COLLECTOR, pinned | SET_OF(slot[RANGE]));
    report(COLLECTOR)
}

inline shade_globals()
{
    shade_roots(COLLECTOR, SET_OF(slot[GLOBAL]));
    report(COLLECTOR)
}

#define IS_REMEMBERED(at) (HAS(remembered[PARITY_OF(marking)], at))
#define shade_remembered(at) IF(IS_REMEMBERED(at) && !is_full && !BROKEN(SLOTS_UNSCANNED)) \
                           shade_roots(COLLECTOR, SET_OF(slot[at])) fi

/* The roots of step 4. */
inline shade_other_roots()
{
    shade_remembered(1);
    shade_remembered(2);
    shade_remembered(3);
    IF(is_full || IS_REMEMBERED(GLOBAL) && !BROKEN(GLOBALS_FORGOTTEN)) shade_globals() fi;
    remembered[PARITY_OF(marking)] = 0;
    IF(is_full && !BROKEN(RULE_6_ORDER)) shade_pins_and_ranges() fi;
    report(COLLECTOR)
}

inline shade_features(after_round)
{
#if USED(FIBERS)
    IF(!(after_round && BROKEN(FIBERS_ONCE))) scan_listed() fi;
#endif
    d_step { IF(!(after_round && BROKEN(EPHEMERONS_ONCE))) shade_ephemerons() fi }
}

/* Steps 4 and 5. */
inline mark()
{
    d_step { ALL_ANSWERED -> admitted = marking }
    d_step { shade_other_roots() }
#if USED(FIBERS)
    scan_all_suspended();
#endif
#if USED(FIBERS | MAPS)
    shade_features(false);
#endif
    do
    :: STEPS { DRAINED; ADD(marking, CLEAN) }
       if
       :: atomic { !DRAINED -> REMOVE(marking, CLEAN) }
       :: d_step { DRAINED -> IF(BROKEN(GLOBALS_FIRST)) shade_globals() fi; ask(true) }
#if USED(FIBERS | MAPS)
          ALL_ANSWERED;
          shade_features(true);
#endif
          d_step {
              ALL_ANSWERED -> IF(marking & CLEAN && !BROKEN(GLOBALS_FIRST)) shade_globals() fi
          }
          if
          :: atomic { marking & CLEAN -> marking = marking ^ CLEAN ^ DONE; admitted = 0; break }
          :: atomic { BROKEN(STEP_5_REPEAT) && DRAINED -> ADD(marking, DONE); admitted = 0; break }
          :: !(marking & CLEAN)
          fi
       fi
    od
}

/* Step 6. */
inline sweep()
{
#if USED(WEAK)
    IF(!BROKEN(FINALIZE_FIRST)) clear_weak() fi;
#endif
#if USED(FINALIZERS)
    skip;
    resurrect();
    IF(BROKEN(FINALIZE_FIRST)) clear_weak() fi;
#endif
    atomic {
        !unswept ->
        admitted = 0;
        unswept = (BROKEN(RULE_1) -> ALL_OBJECTS : PAINTED(CONDEMNED_IN(marking)));
        IF(unswept) swept_colours = CONDEMNED_IN(marking) fi
    }
    atomic {
        !unswept || BROKEN(RULE_1) ->
        born[PARITY_OF(marking)] = 0;
        REMOVE(marking, CONDEMNED_IN(marking));
        thread[0].scanned = false;
        thread[1].scanned = false;
        is_full = false
    }
}

active proctype cycle()
{
    byte due, taken;
    fiber[0].running; /* the program has started */
    do
    :: if
       :: d_step { CYCLES & YOUNG && (!full_only || BROKEN(RULE_8)) -> arm_young() }
       :: d_step { CYCLES & FULL -> disarm() }
          atomic { ALL_ANSWERED && !TAKEN -> arm() }
       fi;
       d_step { ALL_ANSWERED -> flip() }
       mark();
       sweep()
    od
}

active proctype sweeper()
{
    byte object;
end:
    do
    :: atomic {
           unswept -> pick(object, unswept);
           IF(colour[object] & swept_colours)
               assert_unreachable(object);
               colour[object] = FREE;
               slot[object] = 0;
               IF(object == 1) slot[VALUE] = 0 fi;
               REMOVE(born[0], BIT(object));
               REMOVE(born[1], BIT(object))
           fi;
           REMOVE(unswept, BIT(object));
           IF(!unswept) swept_colours = 0 fi;
           object = 0
       }
    od
}
