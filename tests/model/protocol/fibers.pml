/* Stacks that threads switch between. There is one more than there are threads. */

/* Thread t runs on fiber[stack]. */
inline switch_stacks()
{
    atomic {
        MAY(FIBERS) ->
        pick(to, (!fiber[0].running << 1 | !fiber[1].running << 2 |
                  (THREADS > 1 && !fiber[2].running) << 3));
        to--;
        fiber[stack].held = me.held;
        fiber[stack].running = false;
        fiber[stack].listed = true;
        fiber[stack].age = HAS(asked, t);
        me.held = fiber[to].held;
        IF(fiber[to].age != HAS(asked, t) && !BROKEN(FIBER_RESUME))
            IF(!fiber[to].all_black || CONDEMNED_IN(marking) & ANY_BLACK)
                shade_roots(COLLECTOR, me.held);
                report(COLLECTOR)
            fi
        fi;
        fiber[to].held = 0;
        fiber[to].running = true;
        fiber[to].all_black = false;
        fiber[to].age = 0;
        stack = to;
        to = 0
    }
}

/* It shades newborns too, so that the stack can rest until it runs or a full cycle comes. */
inline scan_suspended(f, even_if_black)
{
    IF(!fiber[f].running)
        if
        :: marking & CLEAN && fiber[f].age == 0 && !fiber[f].all_black -> fiber[f].listed = true
        :: else ->
            IF(!fiber[f].all_black || even_if_black)
                shade_roots(COLLECTOR, fiber[f].held);
                IF(!full_only) to_shade = fiber[f].held & PAINTED(NEWBORN) fi;
                shade_set(COLLECTOR, 1 - PARITY_OF(marking));
                report(COLLECTOR);
                fiber[f].all_black = true;
                fiber[f].age = 0
            fi
        fi
    fi
}

inline scan_all_suspended()
{
    d_step { IF(is_full) scan_suspended(0, true) fi }
    d_step { IF(is_full) scan_suspended(1, true) fi }
    d_step { IF(is_full && THREADS > 1) scan_suspended(2, true) fi }
}

inline scan_if_taken(f)
{
    d_step {
        IF(HAS(taken, f)) fiber[f].listed = false; scan_suspended(f, false) fi;
        REMOVE(taken, BIT(f))
    }
}

inline scan_listed()
{
    taken = fiber[0].listed | fiber[1].listed << 1 | fiber[2].listed << 2;
    scan_if_taken(0);
    scan_if_taken(1);
    scan_if_taken(2)
}
