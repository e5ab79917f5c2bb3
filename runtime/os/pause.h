/* Places where a test can hold a thread in the midst of a race. They exist only in the copy of the
 * runtime that tests/races builds. */
#ifndef MAYFLY_OS_PAUSE_H
#define MAYFLY_OS_PAUSE_H

enum pause_point {
    PAUSE_NOWHERE,
    PAUSE_BEFORE_DIRTYING,   /* it has read the marking word and a condemned colour */
    PAUSE_RUN_PAINTED,       /* and the span's frontier has not moved yet */
    PAUSE_ZEROING,           /* a large object, or what it has grown by */
    PAUSE_TRIMMING,          /* the end of a large object, which is not yet released */
    PAUSE_HOLDING_CHUNK,     /* taken from the grey set, and not yet scanned */
    PAUSE_BEFORE_UNPARKING,  /* its blocking call has returned */
    PAUSE_SWEEP_CLAIMED,     /* spans that no other sweeper will take */
    PAUSE_SWEEP_READ_COLOURS /* in a block that is in use, and it has not yet freed the dead */
};

#ifdef MAYFLY_PAUSE_POINTS
void pause_at(enum pause_point point);
#else
#define pause_at(point) ((void)0)
#endif

#endif
