/* Handshakes. An answer is one step, which may come between any two steps of a thread that is not
 * busy. That stands for all three ways: in a slow path, in a signal handler, and while parked. */

#define ROOTS_OF(t) (thread[t].held | thread[t].peeked | (t == 0 -> SET_OF(SLOT(0, STACK)) : 0))

inline take_state(t)
{
    thread[t].young = young;
    thread[t].relaxed = false;
    thread[t].skips = (barrier_on -> black | (full_only -> NEWBORN : 0) : 0)
}

/* A thread that stays parked is scanned once in a cycle, and after two cycles only in full ones.
 * A scan in step 2, when the young colour is still the condemned one, does not count. */
inline scan_parked(t)
{
    IF(!thread[t].scanned && (is_full || thread[t].parked_scans < (BROKEN(PARKED_ONCE) -> 1 : 2)))
        shade_roots(t, ROOTS_OF(t));
        IF(!(young & CONDEMNED_IN(marking)) || BROKEN(PARKED_STEP_2))
            thread[t].scanned = true;
            IF(thread[t].parked_scans < 2) thread[t].parked_scans++ fi
        fi
    fi
}

inline answer(t)
{
    take_state(t);
    IF(!BROKEN(ANSWER_RELEASE)) fence(t) fi;
    if
    :: with_roots && thread[t].parked -> scan_parked(t)
    :: with_roots && !thread[t].parked -> shade_roots(t, ROOTS_OF(t))
    :: else
    fi;
    report(t);
    REMOVE(asked, BIT(t))
}

#define AGE(f) IF(USED(FIBERS) && !fiber[f].running && fiber[f].age < 2) fiber[f].age++ fi

inline ask(scanning)
{
    with_roots = scanning;
    asked = !thread[0].ended | (THREADS > 1 && !thread[1].ended) << 1;
    AGE(0);
    AGE(1);
    AGE(2)
}

active proctype answers()
{
end:
    do
    :: d_step { HAS(asked, 0) && !thread[0].busy -> answer(0) }
    :: d_step { HAS(asked, 1) && !thread[1].busy -> answer(1) }
    od
}
