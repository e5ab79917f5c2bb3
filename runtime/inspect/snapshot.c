/* Describes the stopped world's roots and objects to the snapshot encoder. */
#include "heap/table.h"
#include "inspect/dump.h"
#include "inspect/greys.h"
#include "inspect/snapshot_encoder.h"
#include "inspect/snapshot_notes.h"
#include "inspect/world.h"
#include "os/memory.h"
#include "os/symbols.h"

#include <errno.h>
#include <string.h>

/* Mapped, so that the addresses in it are not roots and the caller needs little stack. */
struct writer {
    struct greys greys;
    struct os_symbols symbols;
    struct table types; /* by layout: the number of its type */
    bool has_root;
    struct root root;  /* the last one written */
    uintptr_t address; /* of the root or object being written */
    unsigned flags;    /* of that object's edges */
    char name[SNAPSHOT_NAME_BYTES];
    struct snapshot_encoder out;
};

static uintptr_t address_of(size_t object)
{
    return (uintptr_t)heap.base + object;
}

UNSANITIZED static void put_edge(struct writer *writer, const void *slot, size_t target,
                                 unsigned flags)
{
    if (slot && heap_offset_of(*(const volatile mf_word_ *)slot) != target)
        flags |= SNAPSHOT_INTERIOR;
    snapshot_put_edge(&writer->out, (struct snapshot_edge){(uintptr_t)slot - writer->address,
                                                           address_of(target), flags, 0});
}

static enum snapshot_root_kind kind_of(const struct root *root)
{
    switch (root->kind) {
    case ROOT_STACK:
        return SNAPSHOT_STACK;
    case ROOT_THREAD_LOCAL:
        return SNAPSHOT_THREAD_LOCAL;
    case ROOT_GLOBAL:
        return SNAPSHOT_GLOBAL;
    case ROOT_RANGE:
        return SNAPSHOT_RANGE;
    case ROOT_PIN:
        return SNAPSHOT_PIN;
    default:
        return SNAPSHOT_RUNTIME;
    }
}

static const char *join(struct writer *writer, const char *first, const char *second)
{
    char *end = mempcpy(writer->name, first, strnlen(first, sizeof writer->name / 2 - 1));
    *(char *)mempcpy(end, second, strnlen(second, sizeof writer->name / 2)) = '\0';
    return writer->name;
}

/* A record is one variable, one range, one piece of a thread's memory, all the pins, or all that
 * the runtime holds. */
static void put_root(const struct root *root, void *context)
{
    struct writer *writer = context;
    const void *slot = root->kind == ROOT_RUNTIME || root->kind == ROOT_HOOK ? NULL : root->slot;
    struct os_symbol holder = {root->kind == ROOT_HOOK ? "(the program's hook)" : "",
                               slot ? (uintptr_t)root->start : 0, false};
    if (root->kind == ROOT_GLOBAL)
        holder = os_symbol_at(&writer->symbols, root->slot);
    if (!writer->has_root || root->kind != writer->root.kind ||
        root->thread_id != writer->root.thread_id || holder.start != writer->address)
        snapshot_put_root(&writer->out, kind_of(root),
                          holder.is_module ? join(writer, "in ", holder.name) : holder.name,
                          (uint64_t)root->thread_id, holder.start);
    writer->has_root = true;
    writer->root = *root;
    writer->address = holder.start;
    put_edge(writer, slot, root->object, slot ? SNAPSHOT_CONSERVATIVE : 0);
}

/* The fields of a type made at run time are named by their offsets, which says nothing new. */
static uint64_t put_type(struct writer *writer, const struct layout *layout)
{
    size_t fields = 0, head = layout->head_words * WORD, period = layout->period_words * WORD;
    while (layout->fields && layout->fields[fields].name && *layout->fields[fields].name != '+')
        fields++;
    uint64_t number = snapshot_put_type(
        &writer->out, join(writer, layout->name, layout->shared ? " (or a type like it)" : ""),
        head ? head : period, head, head ? period : 0, fields);
    for (size_t i = 0; i < fields; i++)
        snapshot_put_field(&writer->out, layout->fields[i].name, layout->fields[i].offset,
                           layout->fields[i].bytes);
    return number;
}

static uint64_t type_number(struct writer *writer, const struct layout *layout)
{
    const struct table_entry *known = table_find(&writer->types, (uintptr_t)layout);
    if (known)
        return known->value;
    uint64_t number = put_type(writer, layout);
    if (!table_add(&writer->types, (uintptr_t)layout, number))
        writer->out.error = ENOMEM;
    return number;
}

static void put_field_edge(size_t word, size_t target, void *context)
{
    struct writer *writer = context;
    if (word == NO_WORD)
        snapshot_put_edge(&writer->out,
                          (struct snapshot_edge){0, address_of(target), SNAPSHOT_CONSERVATIVE, 0});
    else
        put_edge(writer, (const mf_word_ *)writer->address + word, target, writer->flags);
}

static void put_object(size_t object, void *context)
{
    struct writer *writer = context;
    if (writer->out.error)
        return;
    const struct layout *layout = world_layout_of(object);
    enum snapshot_colour colour = greys_have(&writer->greys, object) ? SNAPSHOT_GREY
                                  : is_shaded(object)                ? SNAPSHOT_BLACK
                                                                     : SNAPSHOT_WHITE;
    writer->address = address_of(object);
    writer->flags = layout->conservative ? SNAPSHOT_CONSERVATIVE : 0;
    snapshot_put_object(&writer->out, writer->address,
                        round_up(MAX(world_bytes_of(object), 1), GRANULE),
                        type_number(writer, layout), colour);
    world_visit_edges(object, put_field_edge, writer);
    struct ephemeron entry = world_ephemeron_of(object);
    if (entry.value)
        snapshot_put_edge(&writer->out, (struct snapshot_edge){
                                            (uintptr_t)entry.slot - writer->address,
                                            address_of(entry.value), entry.key ? SNAPSHOT_KEYED : 0,
                                            entry.key ? address_of(entry.key) : 0});
}

static void put_world(struct writer *writer)
{
    if (greys_find(&writer->greys)) {
        world_visit_roots(put_root, writer);
        world_visit_objects(put_object, writer);
    } else {
        writer->out.error = ENOMEM;
    }
    os_symbols_free(&writer->symbols);
    greys_free(&writer->greys);
    table_free(&writer->types);
}

static int append(void *file, const void *bytes, size_t count)
{
    return os_output_append(file, bytes, count);
}

int write_snapshot(const struct dump *dump)
{
    struct writer *writer = os_map(sizeof *writer);
    if (!writer)
        return ENOMEM;
    snapshot_begin(&writer->out, append, (void *)&dump->file);
    put_world(writer);
    snapshot_put_notes(&writer->out, dump->process);
    int error = snapshot_end(&writer->out);
    os_unmap(writer, sizeof *writer);
    return error;
}
