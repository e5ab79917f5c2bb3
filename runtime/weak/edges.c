/* An object's edges come in this order: its waiters, its argument, its own value if it is an entry,
 * and then its words. */
#include "weak/edges.h"

#include "finalizers/finalizers.h"
#include "heap/object_map.h"

enum { ARGUMENT, OWN_VALUE, FIRST_WORD };
enum { WORDS_PER_STEP = 128 };

/* Numbered from 1. */
struct waiter {
    const struct trie_entry *entry;
    uint32_t next; /* for the same key */
};

static struct os_array waiters;
static struct object_map first_waiters; /* by key */

size_t condemned_object_of(uintptr_t word)
{
    return points_to_colour(word, condemned_in(marking_word())) ? heap_object_of(word) : 0;
}

void edges_add_waiter(uintptr_t key, const struct trie_entry *entry)
{
    size_t object = condemned_object_of(key);
    uint32_t *first = object ? object_map_slot(&first_waiters, object) : NULL;
    struct waiter *waiter =
        first && waiters.count < UINT32_MAX ? os_array_push(&waiters, sizeof *waiter) : NULL;
    if (waiter) {
        *waiter = (struct waiter){entry, *first};
        *first = (uint32_t)waiters.count;
    }
}

void edges_forget_waiters(void)
{
    os_array_free(&waiters);
    object_map_free(&first_waiters);
}

struct edges edges_of(size_t object)
{
    return (struct edges){object, ARGUMENT, object_map_get(&first_waiters, object)};
}

static uintptr_t value_of(const struct trie_entry *entry, bool (*is_reached)(uintptr_t))
{
    return is_reached((uintptr_t)entry) && is_reached(peek(&entry->key)) ? peek(&entry->value) : 0;
}

/* The first traced word in [word, end), or `end`. */
static size_t next_traced(const struct layout *layout, size_t word, size_t end)
{
    for (size_t wrap = layout->head_words + layout->period_words; word < end;) {
        size_t position = layout_position(layout, word);
        size_t found = bitmap_find(layout->bits, position, MIN(wrap, position + end - word), true);
        word += found - position;
        if (found < wrap)
            break;
    }
    return word;
}

/* Passes over a few words, up to the first traced one that points into the heap. */
static bool next_traced_word(struct edges *edges, const struct block *span, uintptr_t *word)
{
    const struct layout *layout = span->class->layout;
    size_t count = layout->traced ? span_object_bytes(span) / WORD : 0;
    size_t index = edges->passed - FIRST_WORD, end = MIN(index + WORDS_PER_STEP, count);
    if (index >= count)
        return false;
    for (*word = 0; !*word && (index = next_traced(layout, index, end)) < end; index++) {
        uintptr_t found = peek(heap.base + edges->object + index * WORD);
        if (heap_offset_of(found) < heap_top())
            *word = found;
    }
    edges->passed = index + FIRST_WORD;
    return true;
}

static bool next_word(struct edges *edges, bool (*is_reached)(uintptr_t), uintptr_t *word)
{
    const struct block *span = heap_span_at(edges->object);
    if (edges->passed >= FIRST_WORD)
        return next_traced_word(edges, span, word);
    if (edges->passed++ == ARGUMENT)
        *word = finalizers_arg_of(edges->object);
    else if (span->class->layout == &layout_entry)
        *word = value_of((const void *)(heap.base + edges->object), is_reached);
    else
        *word = 0;
    return true;
}

bool edges_next(struct edges *edges, bool (*is_reached)(uintptr_t), size_t *target)
{
    uintptr_t word;
    if (edges->waiter) {
        const struct waiter *waiter = (const struct waiter *)waiters.items + edges->waiter - 1;
        edges->waiter = waiter->next;
        word = value_of(waiter->entry, is_reached);
    } else if (!next_word(edges, is_reached, &word)) {
        return false;
    }
    *target = condemned_object_of(word);
    return true;
}
