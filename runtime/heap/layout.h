/* Layouts say which words of an object are pointers. A layout and a size make a class. */
#ifndef MAYFLY_HEAP_LAYOUT_H
#define MAYFLY_HEAP_LAYOUT_H

#include "heap/bitmap.h"
#include "heap/heap.h"

/* Size classes go up by a granule to MF_INLINE_BYTES_, and from there by eighths of a power of
 * two. That keeps any multiple of an alignment a multiple of it. Class 0 is for large objects. */
enum {
    LARGE_CLASS = 0,
    INLINE_CLASSES = MF_INLINE_BYTES_ / GRANULE,
    LARGEST_FINE_CELL = 4096, /* then by quarters: spans are long, and each class strands one */
    LARGEST_CELL = 128 * 1024,
    SIZE_CLASSES = 1 + INLINE_CLASSES + 8 * 8,
    /* A thread has this many runs. The first ones are those that the inline paths know. They do not
     * check an index, so the table cannot grow; only the pages that are used take memory. */
    RUNS = 16384,
};

/* It is never freed, and only `classes` changes once it is made. */
struct layout {
    const char *name;
    const struct mf_field_ *fields; /* NULL unless it comes from a type with some */
    bool traced;                    /* some word is a pointer */
    bool conservative;              /* every word may be */
    bool raw;                       /* its objects are handed out without being zeroed */
    bool is_kind;                   /* it is the start of a struct mf_kind_ */
    bool shared;                    /* types of other names use it too */
    size_t alignment;               /* its type's, if that is more than a granule; or 0 */
    /* Unless NULL, it marks what an object points to, and may run only while the world is
     * stopped. */
    void (*procedure)(const struct layout *layout, size_t object);
    /* An object is a head followed by any number of periods; `bits` covers one of each. */
    size_t head_words, period_words;
    const uint64_t *bits;
    struct cell_class *_Atomic classes[SIZE_CLASSES];
};

/* A class's spans in one shard, each list linked by `next`. Guarded by that shard's lock. */
struct class_lists {
    _Atomic uint32_t holed; /* swept spans that have holes; may be peeked at */
    /* By parity: the spans that threads share for single cells, and the shard's count of sweeps
     * when the list was begun. The next sweep of that colour makes the list void. */
    uint32_t open[2];
    uint64_t opened_at[2];
};

/* So many classes keep their lists in one mapping, in which each shard has a page to itself. */
enum { CLASSES_IN_GROUP = 4096 / sizeof(struct class_lists) };

/* It is never freed. Only `run` and `shared_bytes` change, and not once it has a run. */
struct cell_class {
    struct layout *layout;
    size_t bytes; /* of a cell; 0 for large objects */
    uint64_t pointers;
    uint32_t span_blocks, span_cells;
    _Atomic uint32_t run;        /* its index in a thread's runs; 0 until it has been used enough */
    uint32_t number;             /* of classes that were made before it */
    _Atomic size_t shared_bytes; /* taken in single cells while it had no run */
    struct class_lists *lists;   /* those of shard 0 */
    struct cell_class *next;
};

ALWAYS_INLINE struct class_lists *class_lists(const struct cell_class *class, unsigned shard)
{
    return class->lists + (size_t)shard * CLASSES_IN_GROUP;
}

extern struct layout layout_any, layout_data, layout_raw;

/* Whether the layout is that of mf_alloc, mf_alloc_data or mf_alloc_raw. */
ALWAYS_INLINE bool layout_is_untyped(const struct layout *layout)
{
    return layout == &layout_any || layout == &layout_data || layout == &layout_raw;
}

/* Gives every type a layout of its own, so that reports can name it exactly. */
void layout_never_share(void);

/* Returns NULL if memory runs out, and ends the program if a field cannot hold a pointer. */
struct layout *layout_learn_type(const struct mf_type *type);

/* NULL until it is learnt. The acquire pairs with the release in layout_learn_type. */
ALWAYS_INLINE struct layout *layout_of_type(const struct mf_type *type)
{
    return __atomic_load_n(&type->layout, __ATOMIC_ACQUIRE);
}

/* Returns NULL if memory runs out. */
struct cell_class *layout_make_class(struct layout *layout, unsigned size_class);

/* All classes so far, linked by `next`. */
struct cell_class *layout_all_classes(void);
/* Gives the class a run, if any is left. */
void layout_assign_run(struct cell_class *class);

ALWAYS_INLINE unsigned size_class_of(size_t bytes)
{
    if (bytes <= MF_INLINE_BYTES_)
        return (unsigned)mf_granules_(bytes + !bytes);
    if (bytes > LARGEST_CELL)
        return LARGE_CLASS;
    unsigned power = 63 - (unsigned)__builtin_clzl(bytes - 1);
    unsigned eighths = (unsigned)((bytes - 1) >> (power - 3)) - 7;
    eighths += bytes > LARGEST_FINE_CELL ? eighths & 1 : 0;
    return INLINE_CLASSES + (power - (unsigned)__builtin_ctz(MF_INLINE_BYTES_)) * 8 + eighths;
}

/* NULL until it is made. The acquire pairs with the release in layout_make_class. */
ALWAYS_INLINE struct cell_class *layout_class(struct layout *layout, size_t bytes)
{
    return atomic_load_explicit(&layout->classes[size_class_of(bytes)], memory_order_acquire);
}

/* Where an object's word falls in `bits`. */
ALWAYS_INLINE size_t layout_position(const struct layout *layout, size_t word)
{
    size_t head = layout->head_words;
    return word < head ? word : head + (word - head) % layout->period_words;
}

ALWAYS_INLINE bool layout_traces(const struct layout *layout, size_t word)
{
    return bitmap_get(layout->bits, layout_position(layout, word));
}

/* Whether markers read the word at `offset`, in an object of the span. */
ALWAYS_INLINE bool span_traces(const struct block *span, size_t offset)
{
    size_t word = (offset - cell_start(span, offset)) / WORD;
    return span->pointers == UINT64_MAX ? layout_traces(span->class->layout, word)
                                        : span->pointers && span->pointers >> word & 1;
}

#endif
