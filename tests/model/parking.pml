/* A thread's state word. The asker answers for a thread only while that cannot touch its roots,
 * its signal never cuts a parked call short, and neither waits for the other for ever. */
#include "common.pml"

mtype = { PARK_SIGNALLED, PARK_RESETS, LEAVE_HELD }
mtype = { RUNNING, SIGNALLING, SIGNALLED, PARKED, HELD }

mtype state = RUNNING;
bool pending;  /* the kernel has the signal */
bool scanning; /* the asker is reading the thread's roots */

inline take_signal()
{
    pending = false;
    taken = true;
    IF(state == SIGNALLING || state == SIGNALLED) state = RUNNING fi
}

inline become_parked()
{
    do
    :: atomic { state == RUNNING || BROKEN(PARK_SIGNALLED) -> state = PARKED; break }
    :: state != RUNNING ->
       taken = false;
       sent = state == SIGNALLED;
       atomic { IF(pending) take_signal() fi } /* any system call delivers it */
       IF(sent && (!taken || BROKEN(PARK_RESETS))) /* the thread has it blocked */
           atomic { IF(state == SIGNALLED) state = RUNNING fi }
       fi
    od
}

active proctype thread()
{
    bool sent, taken;
    do
    :: atomic { pending -> take_signal() }
    :: assert(!scanning) /* the program runs */
    :: become_parked();
       assert(!pending); /* the blocking call */
       atomic { state != HELD || BROKEN(LEAVE_HELD) -> state = RUNNING }
    od
}

active proctype asker()
{
    do
    :: atomic { state == PARKED -> state = HELD }
       scanning = true;
       scanning = false;
       state = PARKED
    :: atomic { state == RUNNING -> state = SIGNALLING }
       pending = true;
       atomic { IF(state == SIGNALLING) state = SIGNALLED fi }
    od
}
