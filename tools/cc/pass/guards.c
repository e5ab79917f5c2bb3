/* The code that the pass puts into programs. It is compiled to LLVM's IR when Mayfly is built, and
 * each object file gets a private copy of the functions that it uses. */

#define __MAYFLY_CC__ 1
#include "../lib/allocation.h"
#include "../lib/libc.h"

#pragma GCC diagnostic ignored "-Wmissing-prototypes" /* the pass finds them by name */

#define INLINE __attribute__((always_inline))
/* The caller keeps its registers, so a call costs the code around it almost nothing. */
#define CALLED __attribute__((noinline, preserve_most))
#define RARELY(condition) __builtin_expect(condition, 0)

enum { WORD = sizeof(uintptr_t) };

/* ---- Before a store of a whole word ---- */

static CALLED void shade(uintptr_t slot, uintptr_t value)
{
    mf_shade_word_((void *)slot, value);
}

INLINE void mf_cc_guard_whole_(uintptr_t slot, uintptr_t value)
{
    if (RARELY(mf_needs_shading_((void *)slot, value)))
        shade(slot, value);
}

CALLED void mf_cc_guard_(uintptr_t slot, uintptr_t value)
{
    mf_cc_guard_whole_(slot, value);
}

/* Outside loops, inlining more than the first test costs much compile time and gains little. */
INLINE void mf_cc_guard_pointer_(uintptr_t slot, uintptr_t value)
{
    if (!mf_is_in_window_((void *)slot, value))
        mf_cc_guard_(slot, value);
}

/* Most integers are no address in the heap, and that stays so whatever the collector does. */
INLINE void mf_cc_guard_integer_(uintptr_t slot, uintptr_t value)
{
    if (RARELY((value & mf_the_heap_.pointer_mask) - mf_the_heap_.base < mf_the_heap_.bytes))
        mf_cc_guard_(slot, value);
}

/* For a store whose place is not known. */
CALLED void mf_cc_guard_all_(uintptr_t values, uintptr_t bytes)
{
#pragma nounroll
    for (uintptr_t at = 0; at + WORD <= bytes; at += WORD) {
        uintptr_t value;
        __builtin_memcpy(&value, (const char *)values + at, WORD);
        mf_cc_guard_(0, value);
    }
}

/* ---- After a store that may have completed a pointer ---- */

static CALLED void guard_in_place(uintptr_t word_address)
{
    mf_cc_guard_(word_address, *(const volatile mf_word_ *)word_address);
}

INLINE void mf_cc_wrote_within_word_(uintptr_t address)
{
    if (RARELY(mf_may_point_into_heap_(mf_word_around_(address))))
        guard_in_place(mf_word_around_(address));
}

CALLED void mf_cc_wrote_(uintptr_t address, uintptr_t bytes)
{
    if (!address || (intptr_t)bytes <= 0)
        return;
#pragma nounroll
    for (uintptr_t word = mf_word_around_(address); word < address + bytes; word += WORD)
        mf_cc_wrote_within_word_(word);
}

INLINE void mf_cc_wrote_if_misaligned_(uintptr_t address, uintptr_t bytes)
{
    if (address % WORD)
        mf_cc_wrote_(address, bytes);
}

/* The lanes that a masked store left out may lie in no mapping. */
CALLED void mf_cc_wrote_lanes_(uintptr_t address, uintptr_t lane_bytes, uintptr_t mask)
{
    for (; mask; mask &= mask - 1)
        mf_cc_wrote_(address + __builtin_ctzl(mask) * lane_bytes, lane_bytes);
}

INLINE void mf_cc_keep_alive_(uintptr_t object)
{
    __asm__ __volatile__("" : : "r"(object));
}

/* ---- In place of Boehm's calls with a constant size ---- */

INLINE void *mf_cc_malloc_kind_(uintptr_t address)
{
    struct mf_cc_kind_ *kind = (struct mf_cc_kind_ *)address;
    uint64_t run = __atomic_load_n(&kind->run, __ATOMIC_RELAXED);
    void *cell;
    return mf_bump_((uint32_t)run, run >> 32, &cell) ? cell : mf_cc_malloc_kind_slow_(kind);
}

/* ---- In place of a block copy ---- */

INLINE void mf_cc_copy_(uintptr_t to, uintptr_t from, uintptr_t bytes)
{
    mf_cc_memmove_((void *)to, (const void *)from, bytes);
}
