/* Turns types into layouts, and layouts into classes. */
#include "heap/layout.h"

#include "heap/table.h"
#include "os/memory.h"

#include <stdlib.h>
#include <string.h>

_Static_assert(sizeof(struct cell_class) == CACHE_LINE, "a class shares its line with nothing");

enum {
    /* A layout of its own lets reports name a type, but costs a span per size in use. */
    NAMED_LAYOUTS = 256,
    /* A cell is 9 to 16 times a power of two, so one span of up to 15 blocks fits it exactly. */
    MOST_SPAN_BLOCKS = 15,
    WASTE_SHARE = 32,
};

static const uint64_t no_bits = 0, one_bit = 1;
#define CONSERVATIVE_LAYOUT                                                                        \
    .traced = true, .conservative = true, .period_words = 1, .bits = &one_bit
struct layout layout_any = {CONSERVATIVE_LAYOUT, .name = "mf_alloc"};
struct layout layout_data = {.name = "mf_alloc_data", .period_words = 1, .bits = &no_bits};
struct layout layout_raw = {
    .name = "mf_alloc_raw", .raw = true, .period_words = 1, .bits = &no_bits};

/* Guarded by the heap lock. */
static struct table layouts; /* by the hash of their shape */
static size_t named_left = NAMED_LAYOUTS;
static struct cell_class *_Atomic classes; /* may be read without it */
static uint32_t next_run = MF_RAW_RUNS_ + INLINE_CLASSES + 1;

void layout_never_share(void)
{
    named_left = SIZE_MAX;
}

static size_t words_of(size_t bytes)
{
    return (bytes + WORD - 1) / WORD;
}

static size_t bits_bytes(const struct layout *layout)
{
    return bitmap_words(layout->head_words + layout->period_words) * sizeof(uint64_t);
}

static void trace_field(struct layout *layout, uint64_t *bits, const struct mf_type *type,
                        const struct mf_field_ *field)
{
    size_t first = words_of(field->offset);
    size_t end = (field->offset + field->bytes) / WORD;
    bool in_tail = type->tail_bytes && field->offset >= type->tail_offset;
    if (first >= end || (in_tail && (type->tail_offset | type->tail_bytes) % WORD))
        os_die("MF_TYPE: field %s of %s holds no aligned word, so it cannot hold a pointer",
               field->name, type->name);
    if (end > layout->head_words + layout->period_words)
        os_die("MF_FLEX_TYPE: field %s of %s lies past the tail's first element", field->name,
               type->name);
    for (size_t word = first; word < end; word++)
        bitmap_put(bits, word, true);
    layout->traced = true;
}

static char *copy_text(char **space, const char *text)
{
    char *copy = *space;
    *space = stpcpy(copy, text) + 1;
    return copy;
}

/* One allocation, with the names copied: the type's module may be unloaded. */
static struct layout *describe(const struct mf_type *type)
{
    struct layout shape = {
        .alignment = type->alignment > GRANULE ? type->alignment : 0,
        .head_words = words_of(type->tail_offset),
        .period_words = MAX(words_of(type->tail_bytes ? type->tail_bytes : type->bytes), 1),
    };
    size_t count = 0;
    size_t text_bytes = strlen(type->name) + 1;
    for (; type->fields[count].name; count++)
        text_bytes += strlen(type->fields[count].name) + 1;
    struct layout *layout = calloc(1, sizeof shape + bits_bytes(&shape) +
                                          (count + 1) * sizeof(struct mf_field_) + text_bytes);
    if (!layout)
        return NULL;
    uint64_t *bits = (uint64_t *)(layout + 1);
    struct mf_field_ *fields = (struct mf_field_ *)((char *)bits + bits_bytes(&shape));
    char *text = (char *)(fields + count + 1);
    *layout = shape;
    layout->bits = bits;
    layout->fields = fields;
    layout->name = copy_text(&text, type->name);
    for (size_t i = 0; i < count; i++) {
        fields[i] = type->fields[i];
        fields[i].name = copy_text(&text, fields[i].name);
        trace_field(layout, bits, type, &fields[i]);
    }
    return layout;
}

static uint64_t hash_of_shape(const struct layout *layout)
{
    uint64_t hash = hash_add(hash_add(0, layout->head_words), layout->period_words);
    for (size_t i = 0; i < bits_bytes(layout) / sizeof(uint64_t); i++)
        hash = hash_add(hash, layout->bits[i]);
    return hash;
}

static bool same_shape(const struct layout *a, const struct layout *b)
{
    return a->head_words == b->head_words && a->period_words == b->period_words &&
           a->alignment == b->alignment && memcmp(a->bits, b->bits, bits_bytes(a)) == 0;
}

/* Returns NULL if memory runs out. */
static struct layout *intern(struct layout *wanted)
{
    uint64_t hash = hash_of_shape(wanted);
    struct layout *shareable = NULL;
    for (const struct table_entry *at = table_find(&layouts, hash); at;
         at = table_find_next(&layouts, at)) {
        struct layout *known = (struct layout *)at->value;
        if (!same_shape(known, wanted))
            continue;
        if (strcmp(known->name, wanted->name) == 0)
            return known;
        if (known->shared)
            shareable = known;
    }
    if (shareable || !table_add(&layouts, hash, (uintptr_t)wanted))
        return shareable;
    wanted->shared = !named_left;
    named_left -= !wanted->shared;
    sanitizers_keep(wanted);
    return wanted;
}

struct layout *layout_learn_type(const struct mf_type *type)
{
    struct layout *wanted = describe(type);
    if (!wanted)
        return NULL;
    heap_lock();
    struct layout *layout = intern(wanted);
    heap_unlock();
    if (layout != wanted)
        free(wanted);
    if (layout)
        __atomic_store_n((void **)&type->layout, layout, __ATOMIC_RELEASE);
    return layout;
}

static size_t cell_bytes_of(unsigned size_class)
{
    if (size_class <= INLINE_CLASSES)
        return size_class * GRANULE;
    unsigned step = size_class - INLINE_CLASSES - 1;
    return (size_t)(9 + step % 8) * (MF_INLINE_BYTES_ / 8) << step / 8;
}

static uint32_t span_blocks_for(size_t cell_bytes)
{
    uint32_t blocks = 1;
    while (blocks < MOST_SPAN_BLOCKS &&
           blocks * BLOCK_BYTES % cell_bytes > blocks * BLOCK_BYTES / WASTE_SHARE)
        blocks++;
    return blocks;
}

static uint64_t pointer_mask_for(const struct layout *layout, size_t cell_bytes)
{
    if (layout->procedure)
        return UINT64_MAX;
    if (!cell_bytes || cell_bytes > MASKED_GRANULES * GRANULE)
        return layout->traced ? UINT64_MAX : 0;
    uint64_t mask = 0;
    for (size_t word = 0; word < cell_bytes / WORD; word++)
        mask |= (uint64_t)layout_traces(layout, word) << word;
    return mask;
}

/* Where the lists of the class that follows `last` go, or NULL. */
static struct class_lists *lists_after(const struct cell_class *last)
{
    if (last && (last->number + 1) % CLASSES_IN_GROUP)
        return last->lists + 1;
    return os_map((size_t)SHARDS * CLASSES_IN_GROUP * sizeof(struct class_lists));
}

static struct cell_class *new_class(struct layout *layout, unsigned size_class)
{
    struct cell_class *last = classes, *class = aligned_alloc(CACHE_LINE, sizeof *class);
    struct class_lists *lists = class ? lists_after(last) : NULL;
    if (!lists) {
        free(class);
        return NULL;
    }
    *class =
        (struct cell_class){.number = last ? last->number + 1 : 0, .lists = lists, .next = last};
    class->layout = layout;
    class->bytes = cell_bytes_of(size_class);
    class->pointers = pointer_mask_for(layout, class->bytes);
    class->span_cells = 1;
    if (size_class != LARGE_CLASS) {
        class->span_blocks = span_blocks_for(class->bytes);
        class->span_cells = (uint32_t)(class->span_blocks * BLOCK_BYTES / class->bytes);
    }
    if (size_class != LARGE_CLASS && size_class <= INLINE_CLASSES) {
        if (layout == &layout_any)
            class->run = MF_ANY_RUNS_ + size_class;
        else if (layout == &layout_data)
            class->run = MF_DATA_RUNS_ + size_class;
        else if (layout == &layout_raw)
            class->run = MF_RAW_RUNS_ + size_class;
    }
    classes = class;
    return class;
}

struct cell_class *layout_make_class(struct layout *layout, unsigned size_class)
{
    heap_lock();
    struct cell_class *class =
        atomic_load_explicit(&layout->classes[size_class], memory_order_relaxed);
    if (!class) {
        class = new_class(layout, size_class);
        atomic_store_explicit(&layout->classes[size_class], class, memory_order_release);
    }
    heap_unlock();
    return class;
}

struct cell_class *layout_all_classes(void)
{
    return classes;
}

void layout_assign_run(struct cell_class *class)
{
    heap_lock();
    if (next_run < RUNS && !atomic_load_explicit(&class->run, memory_order_relaxed))
        atomic_store_explicit(&class->run, next_run++, memory_order_relaxed);
    heap_unlock();
}
