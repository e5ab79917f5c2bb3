/* Turns types, roots, objects and edges into the bytes of a snapshot. It allocates nothing and
 * takes no lock, so it can run while the world is stopped. */
#ifndef MAYFLY_INSPECT_SNAPSHOT_ENCODER_H
#define MAYFLY_INSPECT_SNAPSHOT_ENCODER_H

#include "snapshot_format.h"

#include <stdbool.h>

/* Takes all of the bytes and returns 0, or returns an errno value. */
typedef int snapshot_sink(void *context, const void *bytes, size_t count);

struct snapshot_encoder {
    snapshot_sink *sink;
    void *context;
    int error; /* the sink's first; nothing is written after it */
    uint64_t checksum;
    uint64_t types;
    uint64_t end, type, bytes; /* of the last object */
    bool in_edges;
    uint64_t origin; /* what the open list's targets are relative to */
    uint64_t offset; /* of its last edge */
    size_t used;
    unsigned char buffer[1 << 16];
};

struct snapshot_edge {
    uint64_t offset; /* of the slot, in bytes from its holder's address */
    uint64_t target; /* the start of an object */
    unsigned flags;
    uint64_t key; /* with SNAPSHOT_KEYED */
};

void snapshot_begin(struct snapshot_encoder *out, snapshot_sink *sink, void *context);

/* Returns the type's number. Exactly `fields` calls of snapshot_put_field must follow. */
uint64_t snapshot_put_type(struct snapshot_encoder *out, const char *name, uint64_t bytes,
                           uint64_t tail_offset, uint64_t tail_bytes, uint64_t fields);
void snapshot_put_field(struct snapshot_encoder *out, const char *name, uint64_t offset,
                        uint64_t bytes);

/* All roots come first, then the objects by ascending address. Each is followed by its edges. */
void snapshot_put_root(struct snapshot_encoder *out, enum snapshot_root_kind kind, const char *name,
                       uint64_t thread, uint64_t address);
void snapshot_put_object(struct snapshot_encoder *out, uint64_t address, uint64_t bytes,
                         uint64_t type, enum snapshot_colour colour);
void snapshot_put_edge(struct snapshot_encoder *out, struct snapshot_edge edge);

/* It ends the edges of the record before it. */
void snapshot_put_note(struct snapshot_encoder *out, enum snapshot_note kind, const char *name,
                       const uint64_t *numbers, size_t count);

/* Returns 0, or the sink's first error. */
int snapshot_end(struct snapshot_encoder *out);

#endif
