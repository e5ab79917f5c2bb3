/* Stores and copies, as thread t makes them. */

#define me thread[t]

/* The source of a copy. To write to it meanwhile would be a race in the program. */
byte being_copied;

#define OUTSIDE ((MAY(RANGES) -> BIT(RANGE) : 0) | (MAY(STACKS) -> BIT(STACK) : 0) | \
                 (MAY(GLOBALS) -> BIT(GLOBAL) : 0))
#define READABLE ((MAY(FIELDS) -> me.held & ~(USED(WEAK) -> BIT(1) : 0) : 0) | OUTSIDE)
#define CLEARABLE (READABLE & ~being_copied)
#if USED(MAPS) /* the key is set once, and the value by one who holds that */
#define WEAK_SLOTS (!slot[1] -> BIT(1) : (HAS(me.held, slot[1]) -> BIT(VALUE) : 0))
#else
#define WEAK_SLOTS BIT(1)
#endif
#define WRITABLE (CLEARABLE | (MAY(WEAK) && HAS(me.held, 1) -> WEAK_SLOTS : 0))

inline enter()
{
    me.busy = true;
    word = marking
}

#define SLOT_COLOUR COLOUR(t, OWNER(to))
#define IN_OWN_STACK (to == STACK && t == 0)
#define HAS_REMEMBERED(own) (to < RANGE && HAS(remembered[PARITY_OF(own)], to))

/* A young value needs no shading if the next cycle will look at the slot. */
#define CAN_WAIT (MAY(REMEMBERS) && COLOUR(t, value) == me.young && !(me.young & CONDEMNED_IN(word)))
#define CAN_REMEMBER (to == GLOBAL || SLOT_COLOUR == BLACK_IN(word) && to < RANGE && !IS_WEAK(to) && \
                    !(word & IGNORES_NEWBORNS))

inline judge_store()
{
    judge(value);
    IF(COLOUR(t, value) & SLOT_COLOUR & me.young) verdict = NOTHING fi;
    IF(verdict == NOTHING) word = 0; parity = 0 fi
}

inline slow_path()
{
    if
    :: d_step {
           CAN_WAIT && (CAN_REMEMBER || IN_OWN_STACK) ->
           IF(to != STACK) ADD(remembered[PARITY_OF(me.young)], BIT(to)) fi;
           word = 0;
           me.busy = false
       }
    :: d_step { judge_store() }
       shade(value, me.busy = false)
    fi
}

/* The inline check, with the thread's state as it was a step ago. A relaxed thread skips remembered slots, its
 * own stack, and all that was born young, even if it is grey by now. */
inline check()
{
    needs_shading = skips && !BROKEN(BARRIER) && !(BROKEN(RULE_2) && to == STACK);
    IF(relaxed && HAS(born[PARITY_OF(own_young)], OWNER(to))) needs_shading = false fi;
    IF(relaxed && (HAS(remembered[PARITY_OF(own_young)], to) || IN_OWN_STACK)) needs_shading = false fi;
    IF(COLOUR(t, value) & skips) needs_shading = false fi;
    IF(COLOUR(t, value) == own_young && (SLOT_COLOUR == own_young || HAS_REMEMBERED(own_young)))
        needs_shading = false
    fi;
    skips = 0;
    own_young = 0;
    relaxed = false
}

/* The thread is busy only in the slow path: it may answer between the check and the store. */
inline store()
{
    STEPS {
        atomic {
            me.held && WRITABLE ->
            pick(value, me.held);
            pick(to, WRITABLE);
            IF(CHAINS && to < RANGE && value <= to) value = 0 fi;
            skips = me.skips;
            own_young = me.young;
            relaxed = me.relaxed
        }
        d_step { check(); IF(needs_shading) enter() fi }
        if
        :: atomic { needs_shading -> needs_shading = false } slow_path()
        :: else
        fi
    }
    atomic { !HAS(being_copied, to) -> write(t, to, value); to = 0; value = 0 }
}

/* The pointer goes from slot to slot, and no root scan sees it on its way. */
inline copy()
{
    STEPS {
        atomic {
            MAY(COPIES) && !being_copied && READABLE ->
            pick(from, READABLE);
            pick(to, READABLE);
            being_copied = BIT(from);
            enter();
            IF(me.skips && !(me.relaxed && (HAS(born[PARITY_OF(me.young)], to) || IN_OWN_STACK)))
                value = SLOT(t, from)
            fi
        }
        d_step { judge_store() }
        shade(value, me.busy = !BROKEN(COPY_ANSWERS))
    }
    atomic {
        value = SLOT(t, from);
        write(t, to, value);
        me.busy = false;
        being_copied = 0;
        from = 0;
        to = 0;
        value = 0
    }
}
