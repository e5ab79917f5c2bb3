/* A descriptor that is the same for all objects becomes a layout, which the marker traces while the
 * program runs. Any other becomes a mark procedure, which every stop must call. */
#include "descriptors.h"

#include <stdlib.h>
#include <string.h>

enum {
    WORD = sizeof(GC_word),
    INLINE_BITS = GC_WORDSZ - GC_DS_TAG_BITS,
    /* The number of a procedure that stands for a longer bitmap, whose address is its argument. */
    LONG_BITMAP = GC_MAX_MARK_PROCS - 1,
    ARGUMENT_SHIFT = GC_DS_TAG_BITS + GC_LOG_MAX_MARK_PROCS,
};

/* From malloc, and never freed. A descriptor hides its address, so leak checkers need the list. */
struct long_bitmap {
    struct long_bitmap *next;
    size_t words;
    GC_word bits[];
};

static struct long_bitmap *_Atomic long_bitmaps;
static GC_mark_proc procedures[LONG_BITMAP];
static unsigned procedures_made = GC_RESERVED_MARK_PROCS;

void descriptor_set_procedure(unsigned number, GC_mark_proc procedure)
{
    if (number >= LONG_BITMAP)
        die("there can be at most %d mark procedures", LONG_BITMAP);
    SET(procedures[number], procedure);
}

unsigned GC_new_proc(GC_mark_proc procedure)
{
    unsigned number = ADD(procedures_made, 1) - 1;
    descriptor_set_procedure(number, procedure);
    return number;
}

ALIAS(GC_new_proc_inner, GC_new_proc);

/* Equal bitmaps share a descriptor, since each descriptor gets a kind, which is never freed. */
static GC_descr make_long_descriptor(const GC_word *bits, size_t words)
{
    size_t bytes = (words + GC_WORDSZ - 1) / GC_WORDSZ * WORD;
    struct long_bitmap *bitmap = atomic_load(&long_bitmaps);
    for (; bitmap; bitmap = bitmap->next)
        if (bitmap->words == words && memcmp(bitmap->bits, bits, bytes) == 0)
            return GC_MAKE_PROC(LONG_BITMAP, (GC_word)bitmap);
    if (!(bitmap = malloc(sizeof *bitmap + bytes)))
        return words * WORD | GC_DS_LENGTH;
    *bitmap = (struct long_bitmap){atomic_load(&long_bitmaps), words};
    memcpy(bitmap->bits, bits, bytes);
    while (!atomic_compare_exchange_weak(&long_bitmaps, &bitmap->next, bitmap))
        continue;
    return GC_MAKE_PROC(LONG_BITMAP, (GC_word)bitmap);
}

GC_descr GC_make_descriptor(const GC_word *bits, size_t words)
{
    while (words && !GC_get_bit(bits, words - 1))
        words--;
    size_t leading = 0;
    while (leading < words && GC_get_bit(bits, leading))
        leading++;
    if (leading == words)
        return words * WORD | GC_DS_LENGTH;
    if (words > INLINE_BITS)
        return make_long_descriptor(bits, words);
    GC_descr descriptor = GC_DS_BITMAP;
    for (size_t word = 0; word < words; word++)
        descriptor |= GC_get_bit(bits, word) << (GC_WORDSZ - 1 - word);
    return descriptor;
}

static unsigned procedure_of(GC_word descriptor)
{
    return (descriptor >> GC_DS_TAG_BITS) % GC_MAX_MARK_PROCS;
}

/* Whether the descriptor names its words without a look at the object. */
static bool is_fixed(GC_word descriptor)
{
    unsigned tag = descriptor & GC_DS_TAGS;
    return tag == GC_DS_PROC ? procedure_of(descriptor) == LONG_BITMAP : tag != GC_DS_PER_OBJECT;
}

static const struct long_bitmap *long_bitmap_of(GC_word descriptor)
{
    return (const struct long_bitmap *)(descriptor >> ARGUMENT_SHIFT);
}

/* Of a fixed descriptor: the number of words that it speaks of, and whether one is a pointer. */
static size_t words_of(GC_word descriptor)
{
    unsigned tag = descriptor & GC_DS_TAGS;
    if (tag == GC_DS_PROC)
        return long_bitmap_of(descriptor)->words;
    return tag == GC_DS_BITMAP ? INLINE_BITS : descriptor / WORD;
}

static bool is_pointer(GC_word descriptor, size_t word)
{
    unsigned tag = descriptor & GC_DS_TAGS;
    if (tag == GC_DS_PROC)
        return GC_get_bit(long_bitmap_of(descriptor)->bits, word);
    return tag == GC_DS_LENGTH || descriptor >> (GC_WORDSZ - 1 - word) & 1;
}

/* The descriptor that the object itself leads to. While it has none, that is 0, which names no
 * word. */
static GC_word own_descriptor(const GC_word *object, GC_word descriptor)
{
    GC_signed_word offset = (GC_signed_word)(descriptor - GC_DS_PER_OBJECT);
    if (offset >= 0)
        return object[offset / WORD];
    return object[0] ? *(const GC_word *)(object[0] - offset - GC_INDIR_PER_OBJ_BIAS) : 0;
}

static void mark_by(GC_word *object, GC_word descriptor)
{
    if ((descriptor & GC_DS_TAGS) == GC_DS_PER_OBJECT) {
        mark_by(object, own_descriptor(object, descriptor));
    } else if (is_fixed(descriptor)) {
        size_t words = MIN(words_of(descriptor), mf_size(object) / WORD);
        for (size_t word = 0; word < words; word++)
            if (is_pointer(descriptor, word))
                mf_mark_range_(object + word, object + word + 1);
    } else {
        /* The procedure only hands these back, but may take NULL for a misuse. */
        struct GC_ms_entry stack[2];
        GET(procedures[procedure_of(descriptor)])
        (object, stack, stack + 2, descriptor >> ARGUMENT_SHIFT);
    }
}

static void mark(void *object, void *descriptor)
{
    mark_by(object, (GC_word)descriptor);
}

static void mark_with_size(void *object, void *descriptor)
{
    mark_by(object, (GC_word)descriptor + mf_size(object));
}

/* A head of pointers and other words, and then any number of periods. */
static struct mf_kind_ *new_fixed_kind(GC_word descriptor, size_t head_words, size_t period_words)
{
    size_t words = head_words + period_words;
    GC_word *bits = calloc(words / GC_WORDSZ + 1, sizeof *bits);
    if (!bits)
        return NULL;
    for (size_t word = 0; word < MIN(words, words_of(descriptor)); word++)
        if (is_pointer(descriptor, word))
            GC_set_bit(bits, word);
    struct mf_kind_ *kind = mf_kind_with_pointers_("GC_descr", bits, head_words, period_words);
    if (!kind)
        free(bits);
    return kind; /* NOLINT(clang-analyzer-unix.Malloc): the kind keeps the bits */
}

struct mf_kind_ *descriptor_new_kind(GC_word descriptor, bool add_size, size_t period_words)
{
    if (add_size ? (descriptor & GC_DS_TAGS) == GC_DS_LENGTH
                 : period_words && !is_fixed(descriptor))
        return mf_kind_new_("GC_new_kind", true, NULL, NULL);
    if (add_size || !is_fixed(descriptor))
        return mf_kind_new_("GC_mark_proc", true, add_size ? mark_with_size : mark,
                            (void *)descriptor);
    return period_words ? new_fixed_kind(descriptor, 0, period_words)
                        : new_fixed_kind(descriptor, words_of(descriptor), 1);
}

struct GC_ms_entry *GC_mark_and_push(void *object, struct GC_ms_entry *top,
                                     struct GC_ms_entry *limit, void **source)
{
    (void)limit, (void)source;
    mf_mark_range_(&object, &object + 1);
    return top;
}
