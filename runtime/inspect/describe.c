/* Finds the field or the variable that a slot is, and remembers where there were warnings. */
#include "inspect/describe.h"

#include "fibers/fiber.h"
#include "inspect/world.h"
#include "os/context.h"
#include "os/memory.h"
#include "os/proc.h"
#include "os/symbols.h"

#include <stdio.h>
#include <ucontext.h>

/* Past this many places, more warnings would not be read. */
enum { MOST_PLACES = 1024 };

struct place {
    size_t object; /* 0 if the slot is in none */
    size_t offset; /* in the object */
    const struct layout *layout;
    size_t position; /* the same offset in the head, or in the first element */
    const struct mf_field_ *field;
};

static struct place place_of(const volatile void *slot)
{
    struct place place = {.object = heap_object_of((uintptr_t)slot)};
    if (!place.object)
        return place;
    place.offset = heap_offset_of((uintptr_t)slot) - place.object;
    place.layout = world_layout_of(place.object);
    place.position = layout_position(place.layout, place.offset / WORD) * WORD;
    for (const struct mf_field_ *field = place.layout->fields; field && field->name; field++)
        if (place.position - field->offset < field->bytes && (!place.field || field->opaque))
            place.field = field;
    return place;
}

#define DESCRIBE(description, ...)                                                                 \
    snprintf((description).text, sizeof(description).text, __VA_ARGS__)

struct description describe_object(size_t object)
{
    struct description description;
    const struct layout *layout = world_layout_of(object);
    if (!layout_is_untyped(layout))
        DESCRIBE(description, "%s at %p", layout->name, (void *)(heap.base + object));
    else
        DESCRIBE(description, "%s(%zu) at %p", layout->name, world_bytes_of(object),
                 (void *)(heap.base + object));
    return description;
}

static struct description describe_variable(const void *slot)
{
    struct description description;
    struct os_symbols symbols = {0};
    struct os_symbol symbol = os_symbol_at(&symbols, slot);
    size_t offset = (uintptr_t)slot - symbol.start;
    if (!*symbol.name)
        DESCRIBE(description, "the word at %p, in a range from mf_add_roots,", slot);
    else if (symbol.is_module)
        DESCRIBE(description, "a global at %s+%#zx", symbol.name, offset);
    else
        DESCRIBE(description, offset ? "global %s+%zu" : "global %s", symbol.name, offset);
    os_symbols_free(&symbols);
    return description;
}

struct description describe_slot(const volatile void *slot)
{
    struct place place = place_of(slot);
    if (!place.object)
        return describe_variable((const void *)slot);
    struct description description;
    struct description object = describe_object(place.object);
    if (!place.field)
        DESCRIBE(description, "offset %zu of %.200s", place.offset, object.text);
    else if (place.offset == place.field->offset)
        DESCRIBE(description, "field %.80s of %.140s", place.field->name, object.text);
    else
        DESCRIBE(description, "field %.70s (offset %zu) of %.140s", place.field->name, place.offset,
                 object.text);
    return description;
}

struct code_search {
    uintptr_t address;
    struct description description;
};

static void describe_if_in(const struct os_code *code, void *context)
{
    struct code_search *search = context;
    if (search->address < code->start || search->address >= code->end)
        return;
    struct os_symbols symbols = {0};
    struct os_symbol function = os_symbol_at(&symbols, (const void *)search->address);
    DESCRIBE(search->description, "%.200s (%.500s+%#zx%s%.8s)",
             function.is_module ? "?" : function.name, code->path, search->address - code->bias,
             *code->build_id ? ", build " : "", code->build_id);
    os_symbols_free(&symbols);
}

struct description describe_code(uintptr_t next)
{
    struct code_search search = {.address = next - 1};
    DESCRIBE(search.description, "%#zx", search.address);
    os_visit_code(describe_if_in, &search);
    return search.description;
}

/* A busy thread may not lock the index of stacks. */
UNSANITIZED bool slot_was_in_stack(const volatile void *slot)
{
    size_t object = heap_object_of((uintptr_t)slot);
    const char *end = heap.base + object + (object ? world_bytes_of(object) : 0);
    for (const char *at = (const char *)round_down((uintptr_t)slot, WORD);
         object && at + WORD <= end; at += WORD)
        if (*(const volatile mf_word_ *)at == STACK_TOP_MARK)
            return true;
    return false;
}

UNSANITIZED bool slot_is_in_context(const volatile void *slot)
{
    const char *at = (const char *)round_down((uintptr_t)slot, WORD);
    for (size_t back = 0; back < sizeof(ucontext_t); back += WORD, at -= WORD) {
        if ((uintptr_t)(at + WORD) % os_page_bytes() == 0 && !os_is_readable(at))
            return false;
        if (*(const volatile mf_word_ *)at - CONTEXT_HINT < fibers_count())
            return true;
    }
    return false;
}

bool slot_is_in_fiber(const volatile void *slot)
{
    bool found = fiber_holds(thread_fibers.current, (const char *)slot);
    for (size_t i = 0; !found && i < fibers_count(); i++)
        found = fiber_holds(fiber_numbered(i), (const char *)slot);
    return found;
}

bool slot_is_in_stack(const volatile void *slot)
{
    size_t object = heap_object_of((uintptr_t)slot);
    const char *start = heap.base + object;
    return slot_is_in_fiber(slot) ||
           (object && os_threads_have_stack_in(start, start + world_bytes_of(object)));
}

bool slot_is_pointer(const volatile void *slot)
{
    const struct mf_field_ *field = place_of(slot).field;
    return field && !field->opaque;
}

/* All ranges together are one place: they are often many, and made by one line of code. */
static uintptr_t variable_key(const void *slot)
{
    struct os_symbols symbols = {0};
    struct os_symbol symbol = os_symbol_at(&symbols, slot);
    uintptr_t key = *symbol.name ? symbol.start : 0;
    os_symbols_free(&symbols);
    return key + 1;
}

static uintptr_t key_of(const volatile void *slot)
{
    struct place place = place_of(slot);
    if (!place.object)
        return variable_key((const void *)slot);
    if (place.field)
        return (uintptr_t)place.field;
    if (place.layout->fields)
        return (uintptr_t)place.layout ^ place.position << 40;
    bool is_array = !place.layout->traced || world_bytes_of(place.object) > CACHE_LINE;
    return is_array ? (uintptr_t)place.layout
                    : (uintptr_t)heap_span_at(place.object)->class ^ place.offset << 40;
}

bool first_warning_at(const volatile void *slot, enum warning warning)
{
    return first_warning_for(key_of(slot), warning);
}

static _Atomic uintptr_t warned[MOST_PLACES];

/* Complemented, so that no scan of globals takes it for a pointer. */
static uintptr_t entry_for(uintptr_t place, enum warning warning)
{
    return ~(place * WARNINGS + warning);
}

bool was_warned_of(uintptr_t place, enum warning warning)
{
    for (size_t i = 0; i < MOST_PLACES && atomic_load(&warned[i]); i++)
        if (atomic_load(&warned[i]) == entry_for(place, warning))
            return true;
    return false;
}

bool first_warning_for(uintptr_t place, enum warning warning)
{
    uintptr_t key = entry_for(place, warning);
    for (size_t i = 0; i < MOST_PLACES; i++) {
        uintptr_t found = atomic_load(&warned[i]);
        if (!found && atomic_compare_exchange_strong(&warned[i], &found, key))
            return true;
        if (found == key)
            break;
    }
    return false;
}
