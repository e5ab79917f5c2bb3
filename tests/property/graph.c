/* Makes objects of every kind that the heap has, and checks them against their shadows. */
#include "property/graph.h"

#include "support/nodes.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

/* The top byte of every id, which also keeps it from looking like an address. */
#define ID_TAG UINT64_C(0xa5)

MF_FLEX_TYPE(object_type, struct object, edges, edges[0].pointer);

/* Of a fixed size, for the inline path of mf_new. */
struct pair {
    char head[sizeof(struct object)];
    struct edge first, second;
};
MF_TYPE(pair_type, struct pair, first.pointer, second.pointer);

static uint64_t current_seed;

void set_seed(uint64_t seed)
{
    current_seed = seed;
}

void fail(const char *format, ...)
{
    char text[256];
    va_list arguments;
    va_start(arguments, format);
    /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized) */
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "%s; repeat with MAYFLY_TEST_SEED=%" PRIu64 "\n", text, current_seed);
    abort();
}

static uint64_t new_id(void)
{
    enum { BATCH = 1024 };
    static _Atomic uint64_t taken;
    static __thread uint64_t next;
    if (next % BATCH == 0)
        next = atomic_fetch_add(&taken, BATCH);
    return ID_TAG << 56 | next++;
}

static size_t bytes_for(size_t count)
{
    return sizeof(struct object) + count * sizeof(struct edge);
}

static struct edge introduce(void *memory, size_t count, size_t bytes)
{
    struct object *object = memory;
    if (!object)
        return (struct edge){0};
    if (object->id || ((char *)object)[bytes - 1])
        fail("the new object at %p is not zeroed", memory);
    *object = (struct object){.id = new_id(), .count = (uint32_t)count, .bytes = (uint32_t)bytes};
    return (struct edge){memory, object->id};
}

/* Mostly small, and now and then past each size at which the heap does something else. */
static size_t random_count(uint64_t *random)
{
    uint64_t dice = next_random(random);
    size_t most = dice % 4096 == 0 ? 16384 : dice % 64 == 0 ? 256 : 6;
    return 1 + (dice >> 32) % most;
}

struct edge new_object(uint64_t *random)
{
    size_t count = random_count(random);
    size_t bytes = bytes_for(count);
    switch (next_random(random) % 5) {
    case 0:
        return introduce(mf_alloc_data(bytes), 0, bytes);
    case 1:
        return introduce(mf_alloc(bytes), count, bytes);
    case 2:
        return introduce(mf_new_flex(&object_type, count), count, bytes);
    default:
        return introduce(mf_new(&pair_type), 2, bytes_for(2));
    }
}

struct edge new_object_like(const struct object *model)
{
    return introduce(mf_new_flex(&object_type, model->count), model->count,
                     bytes_for(model->count));
}

struct object *follow_even_if_finalized(struct edge edge)
{
    if (!edge.pointer && !edge.id)
        return NULL;
    struct object *object = mf_base(edge.pointer);
    if (!object)
        fail("object %" PRIx64 " at %p was freed while reachable", edge.id, (void *)edge.pointer);
    if (object->id != edge.id)
        fail("object %" PRIx64 " at %p was overwritten by %" PRIx64 " while reachable", edge.id,
             (void *)edge.pointer, object->id);
    return object;
}

struct object *follow(struct edge edge)
{
    struct object *object = follow_even_if_finalized(edge);
    if (object && object->fate == FINALIZED)
        fail("object %" PRIx64 " was finalized while reachable", edge.id);
    return object;
}

bool is_graph_object(const void *object)
{
    return *(const uint64_t *)object >> 56 == ID_TAG;
}

struct audit audit_begin(void (*visit)(struct audit *audit, struct object *object))
{
    static uint32_t audits;
    return (struct audit){.number = ++audits, .visit = visit};
}

void audit_meet(struct audit *audit, struct edge edge)
{
    struct object *object = follow(edge);
    if (!object || object->audit == audit->number)
        return;
    object->audit = audit->number;
    audit->reached++;
    if (audit->depth == audit->room) {
        audit->room = 2 * audit->room + 64;
        audit->stack = reallocarray(audit->stack, audit->room, sizeof *audit->stack);
        if (!audit->stack)
            fail("no memory for an audit");
    }
    audit->stack[audit->depth++] = object;
}

void audit_edges(struct audit *audit, const struct edge *edges, size_t count)
{
    for (;;) {
        for (size_t i = 0; i < count; i++)
            audit_meet(audit, edges[i]);
        if (!audit->depth)
            return;
        struct object *object = audit->stack[--audit->depth];
        audit->visit(audit, object);
        edges = object->edges;
        count = object->count;
    }
}

void audit_end(struct audit *audit)
{
    free(audit->stack);
}
