/* The program: threads that do, in any order, what FIRST and SECOND allow. */

#define UNPAINTED (ALL_OBJECTS & ~PAINTED(ANY_YOUNG | ANY_BLACK))

inline allocate()
{
    value = (HAS(UNPAINTED, 1) -> 1 : (HAS(UNPAINTED, 2) -> 2 : 3));
    colour[value] = me.young;
    IF(USED(RELAXES) || IS_WEAK(value)) ADD(born[PARITY_OF(me.young)], BIT(value)) fi;
    ADD(me.held, BIT(value));
    value = 0
}

inline pin()
{
    atomic {
        MAY(PINS) && me.held & ~pinned ->
        pick(value, me.held & ~pinned);
        me.busy = true;
        ADD(pinned, BIT(value))
    }
    STEPS {
        word = marking;
        d_step { IF(!BROKEN(RULE_6_PIN)) judge(value) fi }
        shade(value, me.busy = false; value = 0)
    }
}

/* The bits may name any cell: live, dead or free. */
inline guess()
{
    atomic { MAY(GUESSES) && me.skips -> pick(value, ALL_OBJECTS); enter() }
    d_step { judge(value) }
    shade(value, me.busy = false; value = 0)
}

inline park()
{
    d_step { MAY(PARKS) -> fence(t); me.parked = true }
    d_step { me.parked = false; me.parked_scans = 0; me.scanned = false }
}

/* It is not busy here, so as to stand also for a worker that sleeps through whole cycles. */
inline assist()
{
    d_step { MAY(ASSISTS) && admitted -> word = admitted }
    atomic { take(t) }
    scan(t)
}

/* Another thread takes its place. walk.pml has the argument and the result. */
inline exit_and_start()
{
    d_step {
        MAY(EXITS) ->
        fence(t);
        IF(!BROKEN(RULE_7_FLUSH)) report(t) fi;
        me.chunk[0] = 0;
        me.chunk[1] = 0;
        me.shaded_condemned = false;
        me.held = 0;
        me.ended = true;
        REMOVE(asked, BIT(t))
    }
    d_step { me.ended = false; take_state(t) }
}

#define with_one_of(set, action) pick(value, set); action; value = 0

proctype program(byte t)
{
    short word;
    byte value, from, to, verdict, parity, child, skips, own_young, stack = t;
    bool relaxed, needs_shading;
    do
    :: d_step { MAY(NEW) && UNPAINTED -> allocate() }
    :: atomic { me.held -> with_one_of(me.held, REMOVE(me.held, BIT(value))) }
    :: atomic { READABLE -> with_one_of(READABLE, ADD(me.held, SET_OF(SLOT(t, value)))) }
    :: atomic { CLEARABLE -> with_one_of(CLEARABLE, write(t, value, 0)) }
    :: store()
#if USED(ONCE)
    :: atomic {
           MAY(ONCE) && me.held && !slot[GLOBAL] -> with_one_of(me.held, write(t, GLOBAL, value))
       }
    :: d_step { MAY(ONCE) -> ADD(me.held, SET_OF(SLOT(t, GLOBAL))) }
#endif
#if USED(PINS)
    :: pin()
#endif
#if USED(PINS | FINALIZERS) /* foreign code gives an object back, or its finalizer runs */
    :: atomic {
           pinned -> with_one_of(pinned, ADD(me.held, BIT(value)); REMOVE(pinned, BIT(value)))
       }
#endif
#if USED(FINALIZERS)
    :: d_step { MAY(FINALIZERS) && HAS(me.held, 2) -> finalizable = BIT(2) }
#endif
#if USED(COPIES)
    :: copy()
#endif
#if USED(GUESSES)
    :: guess()
#endif
#if USED(PARKS)
    :: park()
#endif
#if USED(ASSISTS)
    :: assist()
    :: d_step { MAY(ASSISTS) -> fence(t); flush(t) } /* a chunk fills up */
#endif
#if USED(EXITS)
    :: exit_and_start()
#endif
#if USED(RELAXES)
    :: d_step { MAY(RELAXES) && me.skips && !CONDEMNED_IN(marking) -> me.relaxed = true }
#endif
#if USED(WEAK)
    :: weak_load()
#endif
#if USED(FIBERS)
    :: switch_stacks()
#endif
    od
}

init
{
    atomic {
        fiber[0].running = true;
        fiber[1].running = THREADS > 1;
        run program(0);
        IF(THREADS > 1) run program(1) fi
    }
}
