/* The lists of cards, one for each young colour. Threads fill them in batches of their own. */
#include "grey/cards.h"

#include "heap/layout.h"
#include "os/memory.h"

/* Hot slots come early, so a short list holds them; the rest are shaded. */
enum { CARDS = 8192, BATCH = 32, PIECE = 256, AHEAD = 16 };

static struct list {
    _Alignas(CACHE_LINE) _Atomic uint32_t taken; /* may pass CARDS */
    _Atomic bool globals;
    uint32_t shaded; /* the baton holder's */
    size_t *cards;   /* 0 where a batch was not used up */
} lists[2];

bool cards_start(void)
{
    lists[0].cards = os_map(CARDS * sizeof(size_t));
    lists[1].cards = os_map(CARDS * sizeof(size_t));
    return lists[0].cards && lists[1].cards;
}

static bool take_batch(struct shader *shader, struct list *list)
{
    if (atomic_load_explicit(&list->taken, memory_order_relaxed) >= CARDS)
        return false;
    uint32_t first = atomic_fetch_add_explicit(&list->taken, BATCH, memory_order_relaxed);
    if (first < CARDS)
        shader->next_card = first;
    return first < CARDS;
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

bool cards_add(struct shader *shader, struct recent_slots *recent, unsigned young, size_t offset)
{
    if (!was_written_lately(recent, offset))
        return false;
    struct list *list = &lists[parity_of(young)];
    /* The runtime's own objects have slots that rely on the barrier and are not traced. */
    const struct layout *layout = heap_span_at(offset)->class->layout;
    if (!layout->traced || !(layout->conservative || layout->fields) ||
        (shader->next_card % BATCH == 0 && !take_batch(shader, list))) {
        shader->cards_are_full = atomic_load_explicit(&list->taken, memory_order_relaxed) >= CARDS;
        return false;
    }
    list->cards[shader->next_card++] = round_down(offset, GRANULE);
    __atomic_fetch_or(&heap.colours[offset / GRANULE], card_of(young), __ATOMIC_RELAXED);
    shader->uncounted++;
    return true;
}

bool cards_exist(void)
{
    return atomic_load_explicit(&lists[0].taken, memory_order_relaxed) ||
           atomic_load_explicit(&lists[1].taken, memory_order_relaxed);
}

void cards_add_globals(unsigned young)
{
    _Atomic bool *globals = &lists[parity_of(young)].globals;
    if (!atomic_load_explicit(globals, memory_order_relaxed))
        atomic_store_explicit(globals, true, memory_order_relaxed);
}

bool cards_take_globals(unsigned young)
{
    return atomic_exchange_explicit(&lists[parity_of(young)].globals, false, memory_order_relaxed);
}

static void shade_card(struct shader *shader, size_t card)
{
    const struct block *span = heap_span_at(card);
    size_t first = (card - cell_start(span, card)) / WORD;
    for (size_t i = 0; i < GRANULE / WORD; i++) {
        const char *slot = heap.base + card + i * WORD;
        if (layout_traces(span->class->layout, first + i))
            shade_roots(slot, slot + WORD, shader);
    }
}

bool cards_shade_some(struct shader *shader, unsigned young)
{
    struct list *list = &lists[parity_of(young)];
    uint32_t count = MIN(atomic_load_explicit(&list->taken, memory_order_relaxed), CARDS);
    for (uint32_t end = MIN(list->shaded + PIECE, count); list->shaded < end; list->shaded++) {
        __builtin_prefetch(heap.base + list->cards[MIN(list->shaded + AHEAD, count - 1)]);
        size_t card = list->cards[list->shaded];
        if (!card)
            continue;
        list->cards[list->shaded] = 0;
        __atomic_fetch_and(&heap.colours[card / GRANULE], (uint8_t)~card_of(young),
                           __ATOMIC_RELAXED);
        /* A full cycle has whitened the object, and scans all of it if it is alive. */
        if (!(condemned_in(marking_word()) & ANY_BLACK))
            shade_card(shader, card);
    }
    if (list->shaded < count)
        return false;
    list->shaded = 0;
    if (count)
        atomic_store_explicit(&list->taken, 0, memory_order_relaxed);
    return true;
}

void cards_visit(void (*visit)(size_t offset, void *context), void *context)
{
    for (const struct list *list = lists; list < lists + 2; list++)
        for (size_t i = 0; i < MIN(atomic_load(&list->taken), CARDS); i++)
            if (list->cards[i])
                visit(list->cards[i], context);
}
