/* Passes over the entries and the finalizers, found through their spans. A pass resolves at least
 * one link of a chain in which each value leads to the next key. So when passes keep finding
 * values, the next one indexes the entries that wait, and the slow marker follows the chains to
 * their ends. When a pass finds none, the arguments that are left belong to objects that seem to be
 * dead. */
#include "weak/ephemerons.h"

#include "finalizers/finalizers.h"
#include "finalizers/lingering.h"
#include "grey/features_in_use.h"
#include "weak/arguments.h"
#include "weak/edges.h"
#include "weak/slow_marker.h"

enum { CELLS_PER_PIECE = 256, PLAIN_PASSES = 2 };

static struct {
    struct walk walk;
    struct mark_buffer marks;
    enum { WANTED, AT_ENTRIES, AT_ARGS, SLOW_MARKING, DECIDING, SETTLED } state;
    bool indexing, found;
    bool wants_index; /* for deciding about arguments */
    bool decided;
    unsigned fruitful_passes;
    /* Those that this pass left condemned. Whoever adds one during a cycle shades it. */
    size_t open_values, open_args;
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

static void keep(uintptr_t word)
{
    passes.found = true;
    if (passes.indexing)
        slow_marker_shade(condemned_object_of(word));
    else
        shade_condemned(&passes.marks, word);
}

static void shade_value(const struct trie_entry *entry, unsigned colour, unsigned condemned)
{
    uintptr_t value = peek(&entry->value);
    if (!points_to_colour(value, condemned))
        return;
    uintptr_t key = peek(&entry->key);
    if (!(colour & condemned) && !points_to_colour(key, condemned)) {
        keep(value);
        return;
    }
    passes.open_values++;
    if (passes.indexing)
        edges_add_waiter(key, entry);
}

/* If there is no memory to decide about an argument, it is kept. */
static void shade_arg(size_t object, uintptr_t arg)
{
    unsigned condemned = condemned_in(marking_word());
    if (!points_to_colour(arg, condemned))
        return;
    if (heap_paint_at(object) & condemned && (passes.decided || arguments_add(object)))
        passes.open_args++;
    else
        keep(arg);
}

void ephemerons_begin_cycle(void)
{
    passes.state = WANTED;
    passes.fruitful_passes = 0;
    passes.wants_index = passes.decided = false;
}

static bool any_are_open(void)
{
    return passes.open_values || passes.open_args;
}

void ephemerons_look_again(void)
{
    if (passes.state == SETTLED && any_are_open())
        passes.state = WANTED;
}

static void begin_pass(void)
{
    unsigned word = marking_word();
    passes.indexing = passes.fruitful_passes >= PLAIN_PASSES || passes.wants_index;
    passes.found = passes.wants_index = false;
    passes.open_values = passes.open_args = 0;
    passes.wanted_colours = black_in(word) | condemned_in(word);
    passes.visit = shade_value;
    passes.state = AT_ENTRIES;
}

static void end_pass(bool again)
{
    edges_forget_waiters();
    arguments_forget();
    passes.fruitful_passes += passes.found;
    passes.state = again ? WANTED : SETTLED;
}

/* An argument may lead back to its object through a weak map, so deciding needs the index. */
static void after_slow_marker(void)
{
    if (passes.found || passes.decided || !passes.open_args)
        end_pass(passes.found && any_are_open());
    else if (passes.indexing || !passes.open_values)
        passes.state = DECIDING;
    else
        end_pass(passes.wants_index = true);
}

/* Once marking has ended, the arguments that are left are resurrected with their objects. */
static bool has_args_to_look_at(void)
{
    return features_use_any(TIED_ARGS) && !(marking_word() & MARKING_DONE);
}

static void take_step(uint64_t deadline)
{
    if (passes.state == WANTED)
        begin_pass();
    if (passes.state == AT_ENTRIES &&
        (!features_use_any(WEAK_MAPS) ||
         walk_condemned(&passes.walk, &layout_entry, visit_piece, deadline)))
        passes.state = AT_ARGS;
    if (passes.state == AT_ARGS &&
        (!has_args_to_look_at() || finalizers_visit_some_args(shade_arg, deadline)))
        passes.state = SLOW_MARKING;
    if (passes.state == SLOW_MARKING && slow_marker_run(deadline))
        after_slow_marker();
    if (passes.state == DECIDING && arguments_shade_some(&passes.marks, deadline))
        end_pass(passes.decided = true);
}

enum step ephemerons_shade_some(uint64_t deadline)
{
    if (passes.state == SETTLED)
        return STEP_NONE_LEFT;
    take_step(deadline);
    mark_buffer_report(&passes.marks);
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
