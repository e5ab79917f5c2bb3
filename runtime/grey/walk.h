/* What the passes over weak references, weak maps, finalizers and fibers share: each is cut into
 * steps of bounded time, which the holder of the cycle lock takes. */
#ifndef MAYFLY_GREY_WALK_H
#define MAYFLY_GREY_WALK_H

#include "grey/shade.h"
#include "heap/layout.h"

enum step {
    STEP_BLOCKED, /* another thread must act first */
    STEP_TAKEN,
    STEP_NONE_LEFT
};

/* A position among the spans. Zero is the start. */
struct walk {
    size_t block, done;
};

/* Handles a piece of the span, after the `done` units of earlier calls. Returns the new count, or 0
 * if that was the last piece. */
typedef size_t piece_fn(const struct block *span, size_t done);

/* Goes through the spans that may hold a condemned object, and returns true at their end. Unless
 * `layout` is NULL it visits only those of that layout. */
bool walk_condemned(struct walk *walk, const struct layout *layout, piece_fn *visit,
                    uint64_t deadline);

/* Loads a word of a cell that may be dead, or changing. */
MF_UNCHECKED_ uintptr_t peek(const void *slot)
{
    return __atomic_load_n((const mf_word_ *)slot, __ATOMIC_ACQUIRE);
}

#endif
