/* Keeps the marking word. */
#include "grey/marking.h"

#include "heap/heap.h"

struct marking marking = {MARKING_DONE | BLACK_0 << 8};

bool marking_make_dirty(unsigned word)
{
    unsigned condemned = condemned_in(word);
    while (word & MARKING_CLEAN &&
           !atomic_compare_exchange_weak(&marking.word, &word, word & ~(unsigned)MARKING_CLEAN))
        continue;
    /* A caller that was held up through the sweep finds the next cycle's word. */
    return !(word & MARKING_DONE) && condemned_in(word) == condemned;
}

bool marking_is_sound(unsigned word)
{
    unsigned young = condemned_in(word) & ANY_YOUNG, black = black_in(word);
    return (young == YOUNG_0 || young == YOUNG_1) && (black == BLACK_0 || black == BLACK_1) &&
           !(condemned_in(word) & black) && !(word & MARKING_CLEAN && word & MARKING_DONE);
}
