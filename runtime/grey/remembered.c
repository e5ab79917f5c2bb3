/* The lists of remembered slots, one for each young colour. Threads fill them in batches of their
 * own. */
#include "grey/remembered.h"

#include "heap/layout.h"
#include "os/memory.h"

/* The slots that are written most often are also met first, so a short list holds them. Once it is
 * full, values are shaded as usual. */
enum { MOST_SLOTS = 8192, BATCH = 32, PIECE = 256, AHEAD = 16 };
enum { STRETCH_REACH = 1024 };

static struct list {
    _Alignas(CACHE_LINE) _Atomic uint32_t taken; /* may pass MOST_SLOTS */
    _Atomic bool globals;
    uint32_t shaded; /* guarded by the cycle lock */
    size_t *slots;   /* 0 where a batch was not used up */
} lists[2];

bool remembered_start(void)
{
    lists[0].slots = os_map(MOST_SLOTS * sizeof(size_t));
    lists[1].slots = os_map(MOST_SLOTS * sizeof(size_t));
    return lists[0].slots && lists[1].slots;
}

static bool take_batch(struct mark_buffer *marks, struct list *list)
{
    if (atomic_load_explicit(&list->taken, memory_order_relaxed) >= MOST_SLOTS)
        return false;
    uint32_t first = atomic_fetch_add_explicit(&list->taken, BATCH, memory_order_relaxed);
    if (first < MOST_SLOTS)
        marks->next_slot = first;
    return first < MOST_SLOTS;
}

/* A slot that is written once is cheaper to shade from while it is in cache. */
static bool was_written_lately(struct recent_slots *recent, size_t offset)
{
    uint16_t *entry = &recent->tags[offset / WORD % RECENT_SLOTS];
    uint16_t tag = (uint16_t)(offset / WORD / RECENT_SLOTS) | 1U << 15;
    bool again = *entry == tag;
    *entry = tag;
    return again;
}

bool remembered_add(struct mark_buffer *marks, struct recent_slots *recent, unsigned young,
                    size_t offset)
{
    if (!was_written_lately(recent, offset))
        return false;
    struct list *list = &lists[parity_of(young)];
    /* Only the program's own objects will do. Weak references and weak maps rely on the barrier's
     * shading, since no marker reads their slots. */
    const struct layout *layout = heap_span_at(offset)->class->layout;
    if (!layout->traced || !(layout->conservative || layout->fields) ||
        (marks->next_slot % BATCH == 0 && !take_batch(marks, list))) {
        marks->slots_are_full =
            atomic_load_explicit(&list->taken, memory_order_relaxed) >= MOST_SLOTS;
        return false;
    }
    list->slots[marks->next_slot++] = round_down(offset, GRANULE);
    __atomic_fetch_or(&heap.colours[offset / GRANULE], remembered_bit(young), __ATOMIC_RELAXED);
    marks->uncounted++;
    marks->first_slot = marks->first_slot ? marks->first_slot : offset;
    return true;
}

static bool is_remembered(size_t offset, unsigned young)
{
    return offset < heap_top() &&
           __atomic_load_n(&heap.colours[offset / GRANULE], __ATOMIC_RELAXED) &
               remembered_bit(young);
}

struct os_range remembered_stretch(size_t offset, unsigned young)
{
    size_t start = round_down(offset, GRANULE), end = start;
    while (end < offset + STRETCH_REACH && is_remembered(end, young))
        end += GRANULE;
    while (start + STRETCH_REACH > offset && is_remembered(start - GRANULE, young))
        start -= GRANULE;
    return (struct os_range){(uintptr_t)heap.base + start, end - start};
}

bool remembered_any(void)
{
    return atomic_load_explicit(&lists[0].taken, memory_order_relaxed) ||
           atomic_load_explicit(&lists[1].taken, memory_order_relaxed);
}

void remembered_add_globals(unsigned young)
{
    _Atomic bool *globals = &lists[parity_of(young)].globals;
    if (!atomic_load_explicit(globals, memory_order_relaxed))
        atomic_store_explicit(globals, true, memory_order_relaxed);
}

bool remembered_take_globals(unsigned young)
{
    return atomic_exchange_explicit(&lists[parity_of(young)].globals, false, memory_order_relaxed);
}

static void shade_granule(struct mark_buffer *marks, size_t offset)
{
    const struct block *span = heap_span_at(offset);
    for (size_t slot = offset; slot < offset + GRANULE; slot += WORD)
        if (span_traces(span, slot))
            shade_roots(heap.base + slot, heap.base + slot + WORD, marks);
}

bool remembered_shade_some(struct mark_buffer *marks, unsigned young)
{
    struct list *list = &lists[parity_of(young)];
    uint32_t count = MIN(atomic_load_explicit(&list->taken, memory_order_relaxed), MOST_SLOTS);
    for (uint32_t end = MIN(list->shaded + PIECE, count); list->shaded < end; list->shaded++) {
        __builtin_prefetch(heap.base + list->slots[MIN(list->shaded + AHEAD, count - 1)]);
        size_t offset = list->slots[list->shaded];
        if (!offset)
            continue;
        list->slots[list->shaded] = 0;
        __atomic_fetch_and(&heap.colours[offset / GRANULE], (uint8_t)~remembered_bit(young),
                           __ATOMIC_RELAXED);
        /* A full cycle has whitened the object, and scans all of it if it is alive. */
        if (!(condemned_in(marking_word()) & ANY_BLACK))
            shade_granule(marks, offset);
    }
    if (list->shaded < count)
        return false;
    list->shaded = 0;
    if (count)
        atomic_store_explicit(&list->taken, 0, memory_order_relaxed);
    return true;
}

void remembered_visit(void (*visit)(size_t offset, void *context), void *context)
{
    for (const struct list *list = lists; list < lists + 2; list++)
        for (size_t i = 0; i < MIN(atomic_load(&list->taken), MOST_SLOTS); i++)
            if (list->slots[i])
                visit(list->slots[i], context);
}
