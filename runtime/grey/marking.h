/* The marking word: the one word that says what the colours mean now (rule 5). */
#ifndef MAYFLY_GREY_MARKING_H
#define MAYFLY_GREY_MARKING_H

#include "os/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>

/* The marking word: the condemned colours in bits 0-7, the current black in bits 8-15 (none while
 * the barrier is off), and these. With neither CLEAN nor DONE, it is "dirty". */
enum {
    MARKING_CLEAN = 1 << 16, /* nothing condemned was shaded since the grey set was drained */
    MARKING_DONE = 1 << 17,  /* whatever is still condemned is dead */
    MARKING_IGNORES_NEWBORNS = 1 << 18, /* the next cycle is full, so newborns need no shading */
    MARKING_REMEMBERS_SLOTS =
        1 << 19, /* the barrier may remember a slot and leave a young value white */
    /* Under plain stores, outside a stop: threads are still allocating the condemned colour. */
    MARKING_BESIDE_ALLOCATION = 1 << 20,
};

/* The cycle writes it. Others only clear CLEAN. All accesses are sequentially consistent. */
extern struct marking {
    _Alignas(CACHE_LINE) _Atomic unsigned word;
} marking;

ALWAYS_INLINE unsigned marking_word(void)
{
    return atomic_load(&marking.word);
}

ALWAYS_INLINE unsigned condemned_in(unsigned word)
{
    return word & 0xff;
}

ALWAYS_INLINE unsigned black_in(unsigned word)
{
    return word >> 8 & 0xff;
}

/* Keeps marking from ending before another round. Returns false if it has ended. */
bool marking_make_dirty(unsigned word);

/* For checking, during a cycle: one young colour is condemned, and one black is not. */
bool marking_is_sound(unsigned word);

#endif
