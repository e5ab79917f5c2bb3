/* Parses a snapshot's records in one pass, so the file may be a pipe. No count in the file is
 * believed: memory is taken only for what has been read. */
#include "reader.h"
#include "demangle.h"
#include "input.h"
#include "names.h"
#include "notes.h"
#include "support.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

#define ADDRESS_LIMIT (UINT64_C(1) << SNAPSHOT_ADDRESS_BITS)
#define GRANULE_LIMIT (ADDRESS_LIMIT / SNAPSHOT_GRANULE)

struct reader {
    struct heap *heap;
    json_t *first_of_name;    /* from a name to a type's number */
    uint64_t end;             /* of the last object */
    uint64_t *targets, *keys; /* as addresses, until every object is known */
    struct input in;
};

/* Counts one more of something. The largest numbers are left for NONE and for end markers. */
static uint32_t count_up(struct reader *r, uint32_t *count)
{
    if (*count == NONE - 2)
        input_fail(&r->in, new_text("more than %" PRIu32 " objects or pointers", *count));
    return (*count)++;
}

static void read_header(struct input *in)
{
    if (input_at_end(in))
        input_fail(in, new_text("the file is empty"));
    for (int i = 0; i < SNAPSHOT_MAGIC_BYTES; i++)
        if (input_byte(in) != (unsigned char)SNAPSHOT_MAGIC[i])
            input_fail(in, new_text("not a Mayfly heap snapshot"));
    uint64_t version = input_number(in);
    if (version != SNAPSHOT_VERSION)
        input_fail(in, new_text("the snapshot has version %" PRIu64 ", and this mayfly reads %d",
                                version, SNAPSHOT_VERSION));
}

static void read_fields(struct input *in, struct type *type)
{
    for (uint64_t left = input_number(in); left && !in->error; left--) {
        MAKE_ROOM(type->fields, type->field_count);
        struct field *field = &type->fields[type->field_count++];
        field->name = input_name(in);
        field->offset = input_number(in);
        field->bytes = input_number(in);
    }
}

static void read_type(struct reader *r)
{
    struct heap *heap = r->heap;
    struct type type = {.name = input_name(&r->in)};
    type.bytes = input_number(&r->in);
    type.tail_offset = input_number(&r->in);
    type.tail_bytes = input_number(&r->in);
    read_fields(&r->in, &type);

    if (!json_object_get(r->first_of_name, type.name))
        json_object_set_new(r->first_of_name, type.name, need(json_integer(heap->type_count)));
    type.namesake =
        (uint32_t)json_integer_value(need(json_object_get(r->first_of_name, type.name)));
    MAKE_ROOM(heap->types, heap->type_count);
    heap->types[count_up(r, &heap->type_count)] = type;
}

/* The number at a signed distance from `from`, which has to be an address when multiplied. */
static uint64_t step(struct input *in, uint64_t from, uint64_t distance, uint64_t unit)
{
    uint64_t to = distance % 2 ? from / unit - distance / 2 - 1 : from / unit + distance / 2;
    if (to < ADDRESS_LIMIT / unit)
        return to * unit;
    input_damaged(in, "a pointer is out of range");
    return 0;
}

static void read_key(struct reader *r, uint64_t origin)
{
    struct heap *heap = r->heap;
    MAKE_ROOM(heap->keyed, heap->keyed_count);
    MAKE_ROOM(r->keys, heap->keyed_count);
    r->keys[heap->keyed_count] = step(&r->in, origin, input_number(&r->in), SNAPSHOT_GRANULE);
    heap->keyed[heap->keyed_count++] =
        (struct keyed_edge){.holder = heap->node_count - 1, .edge = heap->edge_count};
}

static void read_edges(struct reader *r, uint64_t origin)
{
    struct heap *heap = r->heap;
    uint64_t offset = 0;
    for (uint64_t head; (head = input_number(&r->in));) {
        uint64_t flags = head % (1 << SNAPSHOT_FLAG_BITS);
        offset = step(&r->in, offset, (head >> SNAPSHOT_FLAG_BITS) - 1, sizeof(uint64_t));
        MAKE_ROOM(heap->label, heap->edge_count);
        MAKE_ROOM(r->targets, heap->edge_count);
        heap->label[heap->edge_count] = offset | flags;
        r->targets[heap->edge_count] = step(&r->in, origin, input_number(&r->in), SNAPSHOT_GRANULE);
        if (flags & SNAPSHOT_KEYED)
            read_key(r, origin);
        count_up(r, &heap->edge_count);
    }
}

static void add_node(struct reader *r, uint64_t address, unsigned colour)
{
    struct heap *heap = r->heap;
    uint32_t node = count_up(r, &heap->node_count);
    MAKE_ROOM(heap->address, node);
    MAKE_ROOM(heap->shape, node);
    MAKE_ROOM(heap->colour, node);
    MAKE_ROOM(heap->first_edge, node);
    heap->address[node] = address;
    heap->shape[node] = heap->shape_count - 1;
    heap->colour[node] = (uint8_t)colour;
    heap->first_edge[node] = heap->edge_count;
}

static void read_root(struct reader *r)
{
    struct heap *heap = r->heap;
    if (object_count(heap))
        input_damaged(&r->in, "a root follows an object");
    enum snapshot_root_kind kind = input_below(&r->in, SNAPSHOT_ROOT_KINDS, "a root's kind");
    char *symbol = input_name(&r->in), *name = new_variable_name(symbol);
    free(symbol);
    uint64_t thread = input_number(&r->in), address = input_number(&r->in);
    MAKE_ROOM(heap->roots, heap->root_count);
    heap->roots[heap->root_count++] =
        (struct root){kind, new_root_name(kind, name, thread, address), thread};
    free(name);
    add_node(r, address, SNAPSHOT_WHITE);
    read_edges(r, 0);
}

static void read_shape(struct reader *r)
{
    struct heap *heap = r->heap;
    MAKE_ROOM(heap->shapes, heap->shape_count);
    struct shape *shape = &heap->shapes[heap->shape_count++];
    shape->type = (uint32_t)input_below(&r->in, heap->type_count, "an object's type");
    shape->bytes = input_below(&r->in, GRANULE_LIMIT, "an object's size") * SNAPSHOT_GRANULE;
}

static void read_object(struct reader *r, unsigned tag)
{
    struct heap *heap = r->heap;
    uint64_t address = r->end;
    if (tag & SNAPSHOT_AFTER_GAP)
        address += input_below(&r->in, GRANULE_LIMIT, "an object's address") * SNAPSHOT_GRANULE;
    if (tag & SNAPSHOT_NEW_SHAPE)
        read_shape(r);
    r->end = address + (heap->shape_count ? heap->shapes[heap->shape_count - 1].bytes : 0);
    if (r->end == address || r->end > ADDRESS_LIMIT)
        input_damaged(&r->in, "an object's size is out of range");
    add_node(r, address, tag & SNAPSHOT_COLOUR_MASK);
    read_edges(r, address);
}

static void skip_record(struct input *in)
{
    for (uint64_t left = input_number(in); left && !in->error; left--)
        input_byte(in);
}

static bool is_object_tag(unsigned tag)
{
    unsigned rest = tag & ~(unsigned)(SNAPSHOT_AFTER_GAP | SNAPSHOT_NEW_SHAPE);
    return rest >= SNAPSHOT_OBJECT && rest <= (SNAPSHOT_OBJECT | SNAPSHOT_BLACK);
}

static void read_records(struct reader *r)
{
    for (unsigned tag; (tag = input_byte(&r->in)) != SNAPSHOT_END && !r->in.error;) {
        if (is_object_tag(tag))
            read_object(r, tag);
        else if (tag == SNAPSHOT_TYPE)
            read_type(r);
        else if (tag == SNAPSHOT_ROOT)
            read_root(r);
        else if (tag >= SNAPSHOT_FIRST_OPTIONAL && tag < SNAPSHOT_END_OF_NOTES)
            read_note(r->heap, &r->in, tag);
        else if (tag >= SNAPSHOT_END_OF_NOTES && tag < SNAPSHOT_OBJECT)
            skip_record(&r->in);
        else
            input_damaged(&r->in, "a record is of no known kind");
    }
}

static void read_trailer(struct input *in)
{
    uint64_t expected = input_checksum(in), found = 0;
    for (int i = 0; i < SNAPSHOT_CHECKSUM_BYTES; i++)
        found |= (uint64_t)input_byte(in) << 8 * i;
    if (found != expected)
        input_fail(in, new_text("the snapshot is damaged: its checksum is wrong"));
    if (!input_at_end(in))
        input_damaged(in, "more follows its end");
}

static void link_edges(struct reader *r)
{
    struct heap *heap = r->heap;
    bool whole = true;
    MAKE_ROOM(heap->first_edge, heap->node_count);
    heap->first_edge[heap->node_count] = heap->edge_count;
    heap_index(heap);
    heap->target = new_array(heap->edge_count, sizeof *heap->target);
    heap_find_all(heap, r->targets, heap->target, heap->edge_count);
    for (uint32_t i = 0; i < heap->edge_count; i++)
        whole &= heap->target[i] != NONE;
    for (uint32_t i = 0; i < heap->keyed_count; i++) {
        heap->keyed[i].key = heap_find(heap, r->keys[i]);
        whole &= heap->keyed[i].key != NONE;
    }
    if (!whole)
        input_fail(&r->in, new_text("the snapshot is damaged: a pointer leads to no object"));
}

char *heap_read(struct heap *heap, FILE *file)
{
    struct reader r = {.heap = heap, .first_of_name = need(json_object())};
    *heap = (struct heap){0};
    input_open(&r.in, file);
    read_header(&r.in);
    read_records(&r);
    read_trailer(&r.in);
    if (!r.in.error)
        link_edges(&r);
    if (!r.in.error)
        link_notes(heap, &r.in);
    if (r.in.error)
        heap_free(heap);
    json_decref(r.first_of_name);
    free(r.targets);
    free(r.keys);
    return r.in.error;
}
