/* Keeps the two current colours. */
#include "collector/colours.h"

#include "collector/schedule.h"
#include "grey/shade.h"
#include "os/assert.h"

static unsigned young = YOUNG_0, black = BLACK_0;

unsigned colours_young(void)
{
    return young;
}

unsigned colours_black(void)
{
    return black;
}

void colours_condemn(bool full, unsigned flags)
{
    ASSERT_RULE(1, !condemned_in(marking_word()));
    unsigned condemned = young | (full ? black : 0);
    black ^= full ? ANY_BLACK : 0;
    atomic_store(&marking.word, condemned | black << 8 | flags);
}

void colours_flip(void)
{
    ASSERT(condemned_in(marking_word()) & young);
    young ^= ANY_YOUNG;
    schedule_flip();
}
