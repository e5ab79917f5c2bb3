/* Writes the records of a snapshot through one fixed buffer. */
#include "snapshot_encoder.h"

#include <string.h>

static void flush(struct snapshot_encoder *out)
{
    out->checksum = snapshot_checksum(out->checksum, out->buffer, out->used);
    if (!out->error)
        out->error = out->sink(out->context, out->buffer, out->used);
    out->used = 0;
}

static void put_byte(struct snapshot_encoder *out, unsigned char byte)
{
    if (out->used == sizeof out->buffer)
        flush(out);
    out->buffer[out->used++] = byte;
}

static void put_bytes(struct snapshot_encoder *out, const char *bytes, size_t count)
{
    for (size_t i = 0; i < count; i++)
        put_byte(out, (unsigned char)bytes[i]);
}

static void put_number(struct snapshot_encoder *out, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        put_byte(out, (unsigned char)(number | 0x80));
    put_byte(out, (unsigned char)number);
}

static uint64_t distance(uint64_t from, uint64_t to)
{
    return to >= from ? (to - from) * 2 : (from - to) * 2 - 1;
}

static void put_name(struct snapshot_encoder *out, const char *name)
{
    size_t length = strnlen(name, SNAPSHOT_NAME_BYTES);
    put_number(out, length);
    put_bytes(out, name, length);
}

static void put_tag(struct snapshot_encoder *out, unsigned tag)
{
    if (out->in_edges)
        put_number(out, 0);
    out->in_edges = false;
    put_byte(out, (unsigned char)tag);
}

static void open_edges(struct snapshot_encoder *out, uint64_t origin)
{
    out->in_edges = true;
    out->origin = origin / SNAPSHOT_GRANULE;
    out->offset = 0;
}

void snapshot_begin(struct snapshot_encoder *out, snapshot_sink *sink, void *context)
{
    memset(out, 0, offsetof(struct snapshot_encoder, buffer));
    out->sink = sink;
    out->context = context;
    out->checksum = SNAPSHOT_CHECKSUM_START;
    put_bytes(out, SNAPSHOT_MAGIC, SNAPSHOT_MAGIC_BYTES);
    put_number(out, SNAPSHOT_VERSION);
}

uint64_t snapshot_put_type(struct snapshot_encoder *out, const char *name, uint64_t bytes,
                           uint64_t tail_offset, uint64_t tail_bytes, uint64_t fields)
{
    put_tag(out, SNAPSHOT_TYPE);
    put_name(out, name);
    put_number(out, bytes);
    put_number(out, tail_offset);
    put_number(out, tail_bytes);
    put_number(out, fields);
    return out->types++;
}

void snapshot_put_field(struct snapshot_encoder *out, const char *name, uint64_t offset,
                        uint64_t bytes)
{
    put_name(out, name);
    put_number(out, offset);
    put_number(out, bytes);
}

void snapshot_put_root(struct snapshot_encoder *out, enum snapshot_root_kind kind, const char *name,
                       uint64_t thread, uint64_t address)
{
    put_tag(out, SNAPSHOT_ROOT);
    put_number(out, kind);
    put_name(out, name);
    put_number(out, thread);
    put_number(out, address);
    open_edges(out, 0);
}

void snapshot_put_object(struct snapshot_encoder *out, uint64_t address, uint64_t bytes,
                         uint64_t type, enum snapshot_colour colour)
{
    bool after_gap = address != out->end;
    bool new_shape = type != out->type || bytes != out->bytes;
    put_tag(out, SNAPSHOT_OBJECT | colour | (after_gap ? SNAPSHOT_AFTER_GAP : 0) |
                     (new_shape ? SNAPSHOT_NEW_SHAPE : 0));
    if (after_gap)
        put_number(out, (address - out->end) / SNAPSHOT_GRANULE);
    if (new_shape) {
        put_number(out, type);
        put_number(out, bytes / SNAPSHOT_GRANULE);
    }
    out->end = address + bytes;
    out->type = type;
    out->bytes = bytes;
    open_edges(out, address);
}

void snapshot_put_edge(struct snapshot_encoder *out, struct snapshot_edge edge)
{
    uint64_t words = distance(out->offset / sizeof(uint64_t), edge.offset / sizeof(uint64_t));
    put_number(out, (words + 1) << SNAPSHOT_FLAG_BITS | edge.flags);
    put_number(out, distance(out->origin, edge.target / SNAPSHOT_GRANULE));
    if (edge.flags & SNAPSHOT_KEYED)
        put_number(out, distance(out->origin, edge.key / SNAPSHOT_GRANULE));
    out->offset = edge.offset;
}

static size_t bytes_of_number(uint64_t number)
{
    return (size_t)(63 - __builtin_clzll(number | 1)) / 7 + 1;
}

void snapshot_put_note(struct snapshot_encoder *out, enum snapshot_note kind, const char *name,
                       const uint64_t *numbers, size_t count)
{
    size_t length = strnlen(name, SNAPSHOT_NAME_BYTES);
    length += bytes_of_number(length);
    for (size_t i = 0; i < count; i++)
        length += bytes_of_number(numbers[i]);
    put_tag(out, kind);
    put_number(out, length);
    put_name(out, name);
    for (size_t i = 0; i < count; i++)
        put_number(out, numbers[i]);
}

int snapshot_end(struct snapshot_encoder *out)
{
    put_tag(out, SNAPSHOT_END);
    flush(out);
    for (int i = 0; i < SNAPSHOT_CHECKSUM_BYTES; i++)
        put_byte(out, (unsigned char)(out->checksum >> 8 * i));
    flush(out);
    return out->error;
}
