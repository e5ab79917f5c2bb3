/* A quick test on a word that has just been written in part. */
#ifndef MAYFLY_CC_PIECES_H
#define MAYFLY_CC_PIECES_H

#include <mayfly.h>

MF_INLINE_ uintptr_t word_around(uintptr_t address)
{
    return address & -sizeof address;
}

/* Judges by the sixth byte alone, since loading a word that was just written in pieces stalls the
 * processor. */
MF_INLINE_ bool may_point_into_heap(uintptr_t word_address)
{
    const uintptr_t below = ((uintptr_t)1 << 40) - 1;
    uintptr_t highest = (uintptr_t)((const volatile unsigned char *)word_address)[5] << 40 | below;
    return (highest & mf_the_heap_.pointer_mask) - mf_the_heap_.base < mf_the_heap_.bytes + below;
}

#endif
