/* What the paint means to the invariant, under a given marking word. */
#ifndef MAYFLY_INSPECT_COLOURS_H
#define MAYFLY_INSPECT_COLOURS_H

#include "grey/shade.h"

/* When the next cycle is full anyway, newborns are not shaded, and are as good as black. */
static inline unsigned white_in(unsigned word)
{
    bool newborns_are_black = black_in(word) && word & MARKING_IGNORES_NEWBORNS;
    return newborns_are_black ? condemned_in(word) : (ANY_YOUNG | ANY_BLACK) & ~black_in(word);
}

#endif
