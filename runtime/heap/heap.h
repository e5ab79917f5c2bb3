/* The heap's geometry: colours, blocks, and the way from any address to its object.
 *
 * The heap is one range of addresses, named inside the runtime by offsets, which no conservative
 * scan mistakes for pointers. A span is one or more blocks that hold cells of one class, or one
 * large object. Every granule of a cell is painted with the object's colour. A large object, or a
 * big pointer-free cell, is sparse: only its first granule is painted, and the rest read as FREE
 * and are found through their block. */
#ifndef MAYFLY_HEAP_HEAP_H
#define MAYFLY_HEAP_HEAP_H

#include "os/cpu.h"
#include "os/sanitizers.h"
#include "os/system.h"

#include <mayfly.h>

enum {
    GRANULE = MF_GRANULE_,
    WORD = sizeof(uintptr_t),
    BLOCK_BYTES = 32 * 1024,
    BLOCK_GRANULES = BLOCK_BYTES / GRANULE,
    RECIPROCAL_SHIFT = 31,
    MASKED_GRANULES = 64 * WORD / GRANULE, /* cells up to this size fit block.pointers */
};

/* One bit each, so that a set of colours is a mask. */
enum colour { FREE = 0, YOUNG_0 = 1, YOUNG_1 = 2, BLACK_0 = 4, BLACK_1 = 8 };
enum { ANY_YOUNG = YOUNG_0 | YOUNG_1, ANY_BLACK = BLACK_0 | BLACK_1 };

_Static_assert((int)ANY_YOUNG == MF_YOUNG_, "the inline barrier knows the young colours");

/* A granule's byte also has a remembered bit for each young colour; see grey/remembered.h. */
enum { ANY_COLOUR = ANY_YOUNG | ANY_BLACK };

ALWAYS_INLINE unsigned remembered_bit(unsigned young)
{
    return young << 4;
}

/* Tables that exist once per young colour are indexed by this. `colours` has just one of them. */
ALWAYS_INLINE unsigned parity_of(unsigned colours)
{
    return (colours & ANY_YOUNG) >> 1;
}

/* What a block's free cells hold, which decides whether they must be zeroed and may be claimed. */
enum contents {
    PRISTINE,     /* zeros */
    USED,         /* what dead objects left */
    SWEPT_IN_USE, /* the same, and a full sweep may be freeing more of them (rule 10) */
};

/* Block 0 is never used, so that 0 can mean "no block" and "no object". */
struct block {
    /* Set in each block of a span before any of it is painted, and fixed until it is freed. */
    uint64_t pointers;   /* the words of a cell to trace; all ones if only the layout can tell */
    uint32_t reciprocal; /* divides by `granules`; 0 for a large object */
    uint16_t granules;   /* of a cell; 1 for a large object */
    bool large : 1;
    bool sparse : 1;   /* only an object's first granule is painted */
    bool growable : 1; /* in a large object's first block: its span may take the blocks after it */
    /* Of the block while it is free, guarded by the heap lock; then of the span, in its first. */
    _Atomic uint8_t contents;
    uint32_t first;

    /* The rest is valid in a span's first block. It belongs to the thread that allocates from the
     * span or to the one that sweeps it, unless it says otherwise. */
    _Atomic uint32_t blocks;  /* mf_realloc may raise it, under the heap lock */
    struct cell_class *class; /* NULL once the span is freed */
    /* Young cells from this granule on are being painted, or were never handed out. Its release
     * pairs with the acquire in heap_is_handed_out. */
    _Atomic uint32_t frontier;
    _Atomic uint32_t trimmed; /* pages; written under the heap lock, see heap/trim.h */
    union {
        struct {
            uint32_t next;    /* in a list of spans with holes: its class's, or a thread's batch */
            uint32_t counted; /* the bytes that count as used */
        };
        _Atomic size_t large_bytes; /* the most that was asked for */
    };
    _Atomic(_Atomic uint32_t *) pins; /* a count per cell, or NULL; freed with the span */
    void *_Atomic finalizers;
};

/* Fixed by heap_start, but for `top`. */
extern struct heap {
    _Alignas(CACHE_LINE) char *base;
    uint8_t *colours;
    struct block *blocks;
    _Atomic size_t top; /* no object has ever been at or above this offset */
} heap;

/* Guards the map of free blocks, the limit, the making of layouts and classes, the shared lists of
 * freed cells, and a profile's samples. Never taken in a signal handler. Small objects seldom need
 * it: see heap/shards.h. */
void heap_lock(void);
void heap_unlock(void);

ALWAYS_INLINE size_t heap_top(void)
{
    return atomic_load_explicit(&heap.top, memory_order_relaxed);
}

ALWAYS_INLINE size_t heap_top_block(void)
{
    return heap_top() / BLOCK_BYTES;
}

/* At or above heap_top() if `word` is not an address in the heap. */
ALWAYS_INLINE size_t heap_offset_of(uintptr_t word)
{
    return (word & mf_the_heap_.pointer_mask) - (uintptr_t)heap.base;
}

ALWAYS_INLINE struct block *heap_block_at(size_t offset)
{
    return &heap.blocks[offset / BLOCK_BYTES];
}

ALWAYS_INLINE struct block *heap_span_at(size_t offset)
{
    return &heap.blocks[heap_block_at(offset)->first];
}

ALWAYS_INLINE enum contents contents_of(const struct block *block)
{
    return atomic_load_explicit(&block->contents, memory_order_relaxed);
}

ALWAYS_INLINE void set_contents(struct block *block, enum contents contents)
{
    atomic_store_explicit(&block->contents, (uint8_t)contents, memory_order_relaxed);
}

ALWAYS_INLINE size_t span_offset(const struct block *block)
{
    return (size_t)block->first * BLOCK_BYTES;
}

/* Which cell of its span an offset in `block` falls in. */
ALWAYS_INLINE size_t cell_index(const struct block *block, size_t offset)
{
    return (offset - span_offset(block)) / GRANULE * block->reciprocal >> RECIPROCAL_SHIFT;
}

ALWAYS_INLINE size_t cell_start(const struct block *block, size_t offset)
{
    return span_offset(block) + cell_index(block, offset) * block->granules * GRANULE;
}

/* Whether a granule of a small object's block is the first of its cell: the division leaves no
 * fraction. */
ALWAYS_INLINE bool is_cell_start(const struct block *block, size_t granule)
{
    uint32_t product = ((uint32_t)granule - block->first * BLOCK_GRANULES) * block->reciprocal;
    return product % (1U << RECIPROCAL_SHIFT) < block->reciprocal;
}

ALWAYS_INLINE size_t painted_granules(const struct block *block)
{
    return block->sparse ? 1 : block->granules;
}

/* The acquire pairs with the release in large_resize. */
ALWAYS_INLINE size_t span_object_bytes(const struct block *span)
{
    return span->large ? atomic_load_explicit(&span->large_bytes, memory_order_acquire)
                       : (size_t)span->granules * GRANULE;
}

/* The acquire pairs with the fence before painting, and makes the block's fields visible. */
ALWAYS_INLINE unsigned heap_paint_at(size_t offset)
{
    unsigned colour =
        __atomic_load_n(&heap.colours[offset / GRANULE], __ATOMIC_ACQUIRE) & ANY_COLOUR;
    if (colour != FREE)
        sanitizers_take(heap_block_at(offset));
    return colour;
}

/* For a granule that reads as FREE: the start of the sparse cell that it is in, or else 0. A stray
 * word may lead here while the block is being formatted. Its fields then need not agree, but no
 * live object is at stake, and any offset inside the heap will do. */
MF_UNCHECKED_ size_t sparse_cell_start(const struct block *block, size_t offset)
{
    size_t start = block->sparse ? cell_start(block, offset) : 0;
    return start <= offset ? start : 0;
}

/* The colour of the object at *offset, which moves to the start if its block is sparse. */
ALWAYS_INLINE unsigned heap_colour_at(size_t *offset)
{
    unsigned colour = heap_paint_at(*offset);
    if (likely(colour != FREE))
        return colour;
    size_t start = sparse_cell_start(heap_block_at(*offset), *offset);
    if (!start)
        return FREE;
    *offset = start;
    return heap_paint_at(start);
}

/* False for a young cell that is not yet an object. Painting that one black would race with the
 * painting of its run. */
ALWAYS_INLINE bool heap_is_handed_out(size_t offset, unsigned colour)
{
    const struct block *block = heap_block_at(offset);
    return !(colour & ANY_YOUNG) ||
           (offset - span_offset(block)) / GRANULE <
               atomic_load_explicit(&heap.blocks[block->first].frontier, memory_order_acquire);
}

/* The start of the object that `word` points into, or 0. The caller keeps that object alive. */
ALWAYS_INLINE size_t heap_object_of(uintptr_t word)
{
    /* Another thread may be starting the heap. Pairs with the store in heap_start. */
    if (!__atomic_load_n(&mf_the_heap_.bytes, __ATOMIC_ACQUIRE))
        return 0;
    size_t offset = heap_offset_of(word);
    if (offset >= heap_top() || heap_colour_at(&offset) == FREE)
        return 0;
    return cell_start(heap_block_at(offset), offset);
}

/* Writes exactly `granules` bytes, since others may be painting the neighbours. */
MF_UNCHECKED_ void paint(uint8_t *colours, size_t granules, unsigned colour)
{
    typedef uint16_t __attribute__((aligned(1), may_alias)) two;
    typedef uint32_t __attribute__((aligned(1), may_alias)) four;
    uint32_t fill = colour * 0x01010101U;
    if (granules <= 2) {
        colours[0] = colours[granules - 1] = (uint8_t)colour;
    } else if (granules <= 4) {
        *(two *)colours = *(two *)(colours + granules - 2) = (uint16_t)fill;
    } else if (granules <= VECTOR_BYTES) {
        size_t inner = granules > 8 ? 4 : 0;
        *(four *)colours = *(four *)(colours + inner) = fill;
        *(four *)(colours + granules - 4 - inner) = *(four *)(colours + granules - 4) = fill;
    } else {
        byte_vector vector = (byte_vector){0} + (uint8_t)colour;
        for (size_t i = 0; i + VECTOR_BYTES < granules; i += VECTOR_BYTES) {
            *(byte_vector *)(colours + i) = vector;
            __asm__(""); /* or the compiler calls memset, which sanitizers intercept */
        }
        *(byte_vector *)(colours + granules - VECTOR_BYTES) = vector;
    }
}

#endif
