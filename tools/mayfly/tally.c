/* Adds up a heap's objects by type. */
#include "tally.h"
#include "support.h"

struct tally *tally_types(const struct heap *heap, const struct search *search)
{
    struct tally *tallies = new_array(heap->type_count, sizeof *tallies);
    for (uint32_t type = 0; type < heap->type_count; type++)
        tallies[type].name = heap->types[type].name;
    for (uint32_t object = heap->root_count; object < heap->node_count; object++) {
        struct tally *tally = &tallies[type_of(heap, object)->namesake];
        add_amount(is_reached(search, object) ? &tally->reachable : &tally->garbage,
                   amount_of(heap, object));
    }
    return tallies;
}
