/* A snapshot in memory: a graph whose nodes are the roots and then the objects, by address. */
#ifndef MAYFLY_TOOL_HEAP_H
#define MAYFLY_TOOL_HEAP_H

#include "snapshot_format.h"
#include "symbols.h"

#include <stdbool.h>

#define NONE UINT32_MAX

/* Every name in these structures is valid UTF-8 without control characters. */
struct field {
    char *name;
    uint64_t offset, bytes;
};

struct type {
    char *name;
    uint32_t namesake; /* the first type of this name, under which they are all counted */
    uint64_t bytes, tail_offset, tail_bytes;
    struct field *fields;
    size_t field_count;
};

struct root {
    enum snapshot_root_kind kind;
    char *name; /* in full, as "global cache" */
    uint64_t thread;
};

/* Neighbours are mostly alike, so a row of objects shares one of these. */
struct shape {
    uint64_t bytes;
    uint32_t type;
};

struct keyed_edge {
    uint32_t holder, edge, key;
};

struct site {
    uint64_t *addresses; /* in the call of each frame, innermost first */
    size_t depth;
};

struct sample {
    uint64_t address;
    uint32_t object, site, weight;
};

struct thread {
    uint64_t id;
    char *name;
    struct stack stack;
};

struct heap {
    uint32_t type_count, shape_count, root_count, node_count, edge_count, keyed_count;
    struct type *types;
    struct shape *shapes;
    struct root *roots;
    struct keyed_edge *keyed; /* ascending by edge */

    /* From the optional records; a snapshot of release 0.2 has none. */
    uint32_t code_count, site_count, sample_count, thread_count;
    struct code *code;
    struct site *sites;
    struct sample *samples;
    struct thread *threads;

    /* For each node. */
    uint64_t *address;
    uint32_t *shape;
    uint8_t *colour;
    uint32_t *first_edge; /* and one more, so that a node's edges end where the next one's start */

    /* For each edge. */
    uint32_t *target;
    uint64_t *label; /* the slot's offset, a multiple of 8, plus the snapshot's edge flags */

    /* The first object at or after each stretch of 2^bucket_shift bytes. */
    uint32_t *buckets;
    unsigned bucket_shift;
};

static inline bool is_root(const struct heap *heap, uint32_t node)
{
    return node < heap->root_count;
}

/* A stack's words come and go, and many are stale. Other roots are lasting. */
static inline bool is_on_stack(const struct root *root)
{
    return root->kind == SNAPSHOT_STACK || root->kind == SNAPSHOT_REGISTERS;
}

static inline uint32_t object_count(const struct heap *heap)
{
    return heap->node_count - heap->root_count;
}

static inline uint64_t bytes_of(const struct heap *heap, uint32_t node)
{
    return is_root(heap, node) ? 0 : heap->shapes[heap->shape[node]].bytes;
}

static inline const struct type *type_of(const struct heap *heap, uint32_t object)
{
    return &heap->types[heap->shapes[heap->shape[object]].type];
}

static inline bool edge_is(const struct heap *heap, uint32_t edge, enum snapshot_edge_flag flag)
{
    return heap->label[edge] & flag;
}

static inline uint64_t offset_of(const struct heap *heap, uint32_t edge)
{
    return heap->label[edge] >> SNAPSHOT_FLAG_BITS << SNAPSHOT_FLAG_BITS;
}

/* Prepares for the two calls below, once every object is known. */
void heap_index(struct heap *heap);
/* The object that holds `address`, or NONE. */
uint32_t heap_find(const struct heap *heap, uint64_t address);
/* The same for many addresses, with their cache misses overlapped. */
void heap_find_all(const struct heap *heap, const uint64_t *addresses, uint32_t *objects,
                   uint32_t count);

/* The key of a keyed edge. */
uint32_t heap_key_of(const struct heap *heap, uint32_t edge);

/* The thread that a root belongs to, or NULL. */
const struct thread *heap_thread_of(const struct heap *heap, uint32_t root);

void heap_free(struct heap *heap);

#endif
