/* For code from mayfly-cc, which may write a pointer in pieces. Private, and part of the ABI. */
#ifndef MAYFLY_DETAIL_PIECES_H
#define MAYFLY_DETAIL_PIECES_H

#include <mayfly.h>

/* As mf_copy, but it also guards the words at the ends, which the copy may complete. */
MF_API void *mf_cc_memmove_(void *to, const void *from, size_t bytes);

MF_INLINE_ uintptr_t mf_word_around_(uintptr_t address)
{
    return address & -sizeof address;
}

/* Judges by the sixth byte alone, since loading a word that was just written in pieces stalls the
 * processor. */
MF_INLINE_ bool mf_may_point_into_heap_(uintptr_t word_address)
{
    const uintptr_t below = ((uintptr_t)1 << 40) - 1;
    uintptr_t highest = (uintptr_t)((const volatile unsigned char *)word_address)[5] << 40 | below;
    return (highest & mf_the_heap_.pointer_mask) - mf_the_heap_.base < mf_the_heap_.bytes + below;
}

#endif
