/* Puts roots, slots and colours into words, and finds the object that a user's word means. */
#include "names.h"
#include "support.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

char *new_root_name(enum snapshot_root_kind kind, const char *name, uint64_t thread,
                    uint64_t address)
{
    static const char *const kinds[SNAPSHOT_ROOT_KINDS] = {
        [SNAPSHOT_GLOBAL] = "global",   [SNAPSHOT_PIN] = "pins",
        [SNAPSHOT_RANGE] = "range",     [SNAPSHOT_THREAD_LOCAL] = "thread-locals",
        [SNAPSHOT_STACK] = "stack",     [SNAPSHOT_REGISTERS] = "registers",
        [SNAPSHOT_RUNTIME] = "runtime",
    };
    const char *space = *name ? " " : "";
    if (thread)
        return new_text("%s%s%s of thread %" PRIu64, kinds[kind], space, name, thread);
    if (address && !*name)
        return new_text("%s at 0x%" PRIx64, kinds[kind], address);
    return new_text("%s%s%s", kinds[kind], space, name);
}

const char *node_name(const struct heap *heap, uint32_t node)
{
    return is_root(heap, node) ? heap->roots[node].name : type_of(heap, node)->name;
}

const char *colour_name(const struct heap *heap, uint32_t object)
{
    static const char *const names[] = {
        [SNAPSHOT_WHITE] = "white", [SNAPSHOT_GREY] = "grey", [SNAPSHOT_BLACK] = "black"};
    return names[heap->colour[object]];
}

static const struct field *field_at(const struct type *type, uint64_t offset)
{
    for (size_t i = 0; i < type->field_count; i++)
        if (offset >= type->fields[i].offset &&
            offset - type->fields[i].offset < type->fields[i].bytes)
            return &type->fields[i];
    return NULL;
}

/* A flexible tail's fields are declared for element 0, and are shown with the true index. */
static char *new_element_name(const struct field *field, bool in_tail, uint64_t element)
{
    const char *zero = in_tail ? strstr(field->name, "[0]") : NULL;
    if (zero)
        return new_text(".%.*s[%" PRIu64 "]%s", (int)(zero - field->name), field->name, element,
                        zero + strlen("[0]"));
    return element ? new_text("[%" PRIu64 "].%s", element, field->name)
                   : new_text(".%s", field->name);
}

/* Where an offset falls in an array of the type, or in its flexible tail. */
struct position {
    bool in_tail;
    uint64_t element, within; /* the second is the same place in element 0 */
};

static struct position position_of(const struct type *type, uint64_t offset)
{
    struct position at = {type->tail_bytes && offset >= type->tail_offset, 0, offset};
    if (at.in_tail) {
        at.element = (offset - type->tail_offset) / type->tail_bytes;
        at.within -= at.element * type->tail_bytes;
    } else if (type->bytes && !type->tail_bytes) {
        at.element = offset / type->bytes;
        at.within -= at.element * type->bytes;
    }
    return at;
}

static char *new_field_name(const struct type *type, uint64_t offset)
{
    struct position at = position_of(type, offset);
    const struct field *field = field_at(type, at.within);
    if (!field)
        return new_text("+%" PRIu64, offset);
    char *name = new_element_name(field, at.in_tail, at.element);
    if (at.within == field->offset)
        return name;
    char *longer = new_text("%s+%" PRIu64, name, at.within - field->offset);
    free(name);
    return longer;
}

static bool is_finalizer_argument(const struct heap *heap, uint32_t holder, uint32_t edge)
{
    return edge_is(heap, edge, SNAPSHOT_KEYED) && heap_key_of(heap, edge) == holder;
}

char *new_slot_name(const struct heap *heap, uint32_t holder, uint32_t edge)
{
    uint64_t offset = offset_of(heap, edge);
    if (is_finalizer_argument(heap, holder, edge))
        return new_text("(its finalizer's argument)");
    if (edge_is(heap, edge, SNAPSHOT_KEYED))
        return new_text("[key 0x%" PRIx64 "]", heap->address[heap_key_of(heap, edge)]);
    if (!is_root(heap, holder))
        return new_field_name(type_of(heap, holder), offset);
    return offset ? new_text("+%" PRIu64, offset) : new_text("%s", "");
}

/* An object with no named fields counts as an array if it is larger than this. */
enum { LARGEST_RECORD = 128 };

static const struct field *field_of(const struct heap *heap, uint32_t holder, uint32_t edge)
{
    const struct type *type = type_of(heap, holder);
    return edge_is(heap, edge, SNAPSHOT_KEYED)
               ? NULL
               : field_at(type, position_of(type, offset_of(heap, edge)).within);
}

static bool is_record(const struct heap *heap, uint32_t holder, uint32_t edge)
{
    return bytes_of(heap, holder) <= LARGEST_RECORD && offset_of(heap, edge) < LARGEST_RECORD &&
           !edge_is(heap, edge, SNAPSHOT_KEYED);
}

uint64_t field_key(const struct heap *heap, uint32_t holder, uint32_t edge)
{
    if (is_root(heap, holder))
        return is_on_stack(&heap->roots[holder]) ? STACKS_KEY : (uint64_t)NONE << 32 | holder;
    const struct type *type = type_of(heap, holder);
    const struct field *field = field_of(heap, holder, edge);
    uint64_t place = field ? LARGEST_RECORD + 1 + (uint64_t)(field - type->fields)
                     : is_record(heap, holder, edge) ? offset_of(heap, edge)
                                                     : LARGEST_RECORD;
    return (uint64_t)type->namesake << 32 | place;
}

char *new_field_title(const struct heap *heap, uint32_t holder, uint32_t edge)
{
    const char *name = node_name(heap, holder);
    if (is_root(heap, holder))
        return new_text("%s", is_on_stack(&heap->roots[holder]) ? "a stack" : name);
    const struct field *field = field_of(heap, holder, edge);
    if (edge_is(heap, edge, SNAPSHOT_KEYED))
        return new_text(is_finalizer_argument(heap, holder, edge) ? "the finalizer of %s" : "%s",
                        name);
    const char *zero = field ? strstr(field->name, "[0]") : NULL;
    if (zero)
        return new_text("%s .%.*s[%s", name, (int)(zero - field->name), field->name, zero + 2);
    if (field)
        return new_text("%s .%s", name, field->name);
    return is_record(heap, holder, edge) ? new_text("%s +%" PRIu64, name, offset_of(heap, edge))
                                         : new_text("%s []", name);
}

static uint32_t object_at(const struct heap *heap, const char *word)
{
    char *end;
    uint64_t address = strtoull(word, &end, 16);
    uint32_t object = *end ? NONE : heap_find(heap, address);
    if (object == NONE)
        complain(*end ? "'%s' is not an address" : "the snapshot has no object at %s", word);
    return object;
}

/* The whole name is best, but "node" will do for "struct node". */
static uint32_t type_named(const struct heap *heap, const char *word)
{
    uint32_t found = NONE;
    for (uint32_t type = 0; type < heap->type_count; type++) {
        const char *name = heap->types[type].name, *space = strchr(name, ' ');
        if (strcmp(name, word) == 0)
            return type;
        if (found == NONE && space && strcmp(space + 1, word) == 0)
            found = type;
    }
    return found;
}

static bool has_type(const struct heap *heap, uint32_t node, uint32_t type)
{
    return !is_root(heap, node) && type_of(heap, node)->namesake == type;
}

/* The one at the median distance from the roots. The nearest is often merely the one in use, while
 * most objects of a type that leaks are leaked ones. */
static uint32_t typical_object(const struct heap *heap, const struct search *search, uint32_t type)
{
    uint32_t count = 0, seen = 0, garbage = NONE;
    for (uint32_t node = 0; node < heap->node_count; node++) {
        if (has_type(heap, node, type) && is_reached(search, node))
            count++;
        else if (garbage == NONE && has_type(heap, node, type))
            garbage = node;
    }
    for (uint32_t i = 0; count && i < search->count; i++)
        if (has_type(heap, search->order[i], type) && seen++ == count / 2)
            return search->order[i];
    return garbage;
}

bool is_address(const char *word)
{
    return strncmp(word, "0x", 2) == 0;
}

uint32_t object_named(const struct heap *heap, const struct search *search, const char *word)
{
    if (is_address(word))
        return object_at(heap, word);
    uint32_t object = typical_object(heap, search, type_named(heap, word));
    if (object == NONE)
        complain("the snapshot has no object of type '%s'; 'mayfly types' lists the types, and an "
                 "address starts with 0x",
                 word);
    return object;
}
