/* mf_colour_of. Only telling grey from black needs the world stopped. */
#include <mayfly/inspect.h>

#include "collector/cycle.h"
#include "collector/schedule.h"
#include "grey/marker.h"
#include "grey/remembered.h"
#include "heap/table.h"
#include "inspect/colours.h"
#include "inspect/greys.h"
#include "inspect/world.h"

#include <string.h>

/* Objects stop being grey only by marking, by losing a remembered slot or by a full cycle's first
 * step, and otherwise only add to the entries. So while this stays the same, so do the grey
 * objects. */
struct grey_state {
    uint64_t work, last_full_cycle, entries, slots, top, word;
};

/* Belongs to whoever has stopped the world. It makes asking about every object take linear time. */
static struct {
    struct grey_state state;
    struct greys greys;
} known;

static void count_entries(const struct chunk *chunk, void *entries)
{
    *(uint64_t *)entries += chunk->count;
}

static void hash_slot(size_t offset, void *hash)
{
    *(uint64_t *)hash = hash_add(*(uint64_t *)hash, offset);
}

static const struct greys *current_greys(void)
{
    struct grey_state now = {.work = marker_total_work(),
                             .last_full_cycle = schedule_history().full_ended_at,
                             .top = heap_top(),
                             .word = marking_word()};
    greys_visit_chunks(count_entries, &now.entries);
    remembered_visit(hash_slot, &now.slots);
    if (memcmp(&now, &known.state, sizeof now) != 0) {
        greys_free(&known.greys);
        if (!greys_find(&known.greys))
            os_die("mf_colour_of: no memory for a map of the grey set");
        known.state = now;
    }
    return &known.greys;
}

struct question {
    const void *pointer;
    enum mf_colour colour;
};

static void note_if_white(size_t word, size_t target, void *question)
{
    (void)word;
    if (heap_paint_at(target) & white_in(marking_word()))
        ((struct question *)question)->colour = MF_GREY;
}

static void answer_question(void *context)
{
    struct question *question = context;
    size_t object = heap_object_of((uintptr_t)question->pointer);
    if (!object || heap_paint_at(object) & white_in(marking_word()))
        question->colour = MF_WHITE;
    else if (greys_have(current_greys(), object))
        question->colour = MF_GREY;
    else if (!cycle_knows_all_grey())
        world_visit_edges(object, note_if_white, question);
}

enum mf_colour mf_colour_of(const void *object)
{
    size_t offset = heap_offset_of((uintptr_t)object);
    if (offset >= heap_top())
        return MF_WHITE;
    unsigned word = marking_word();
    unsigned colour = heap_colour_at(&offset);
    if (word == marking_word()) {
        if (colour == FREE || colour & white_in(word))
            return MF_WHITE;
        if (colour & ANY_YOUNG || !heap_block_at(offset)->pointers)
            return MF_BLACK;
    }
    struct question question = {object, MF_BLACK};
    world_stop(answer_question, &question);
    return question.colour;
}
