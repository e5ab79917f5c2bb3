/* Passes over the entries, found through their spans. A pass resolves at least one link of a chain
 * in which each value leads to the next key. So when passes keep finding values, the next one
 * indexes the entries that wait, and the chase follows the chains to their ends. */
#include "collector/extensions/ephemerons.h"

#include "collector/extensions/chase.h"
#include "collector/extensions/lingering.h"
#include "collector/extensions/trie.h"

enum { CELLS_PER_PIECE = 256, PLAIN_PASSES = 2 };

static struct {
    struct walk walk;
    struct shader shader;
    enum { WANTED, PASSING, CHASING, SETTLED } state;
    bool indexing, found;
    unsigned fruitful_passes;
    size_t open; /* entries whose value was condemned; none is added during a cycle */
    unsigned wanted_colours;
    void (*visit)(const struct trie_entry *entry, unsigned colour, unsigned condemned);
} passes;

static size_t visit_piece(const struct block *span, size_t cell)
{
    unsigned condemned = condemned_in(marking_word());
    size_t cells = span->class->span_cells;
    for (size_t end = MIN(cell + CELLS_PER_PIECE, cells); cell < end; cell++) {
        size_t object = span_offset(span) + cell * span->class->bytes;
        const struct trie_entry *entry = (const struct trie_entry *)(heap.base + object);
        unsigned colour = heap_paint_at(object);
        if (colour & passes.wanted_colours && peek(&entry->map))
            passes.visit(entry, colour, condemned);
    }
    return cell < cells ? cell : 0;
}

static void shade_value(const struct trie_entry *entry, unsigned colour, unsigned condemned)
{
    uintptr_t value = peek(&entry->value);
    if (!points_to_colour(value, condemned))
        return;
    uintptr_t key = peek(&entry->key);
    bool ready = !(colour & condemned) && !points_to_colour(key, condemned);
    passes.found |= ready;
    passes.open += !ready;
    if (passes.indexing)
        ready ? chase_from(value) : chase_await(key, entry);
    else if (ready)
        shade_condemned(&passes.shader, value);
}

void ephemerons_begin_cycle(void)
{
    passes.state = WANTED;
    passes.fruitful_passes = 0;
}

void ephemerons_look_again(void)
{
    if (passes.state == SETTLED && passes.open)
        passes.state = WANTED;
}

static void begin_pass(void)
{
    unsigned word = marking_word();
    passes.indexing = passes.fruitful_passes >= PLAIN_PASSES && chase_begin(passes.open);
    passes.found = false;
    passes.open = 0;
    passes.wanted_colours = black_in(word) | condemned_in(word);
    passes.visit = shade_value;
    passes.state = PASSING;
}

static void end_pass(void)
{
    passes.fruitful_passes += passes.found;
    passes.state = passes.found && passes.open ? WANTED : SETTLED;
}

enum step ephemerons_shade_some(uint64_t deadline)
{
    if (passes.state == SETTLED)
        return STEP_NONE_LEFT;
    if (passes.state == WANTED)
        begin_pass();
    if (passes.state == CHASING) {
        if (chase_some(deadline))
            end_pass();
    } else if (walk_condemned(&passes.walk, &layout_entry, visit_piece, deadline)) {
        passes.indexing ? (void)(passes.state = CHASING) : end_pass();
    }
    shader_report(&passes.shader);
    return STEP_TAKEN;
}

/* A stale word may have blackened a cell that is yet to be zeroed, so `map` is checked. */
static void remove_if_dead(const struct trie_entry *entry, unsigned colour, unsigned condemned)
{
    uintptr_t key = peek(&entry->key);
    size_t map = points_to_colour(key, condemned) ? heap_object_of(peek(&entry->map)) : 0;
    size_t bytes = map && heap_span_at(map)->class->layout == &layout_map
                       ? trie_remove((struct mf_weak_map *)(heap.base + map), key)
                       : 0;
    if (!(colour & condemned))
        lingering_add(bytes);
}

bool ephemerons_clear_some(bool may_be_resurrected, uint64_t deadline)
{
    unsigned word = marking_word();
    passes.wanted_colours = black_in(word) | (may_be_resurrected ? condemned_in(word) : 0);
    passes.visit = remove_if_dead;
    return walk_condemned(&passes.walk, &layout_entry, visit_piece, deadline);
}
