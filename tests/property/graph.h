/* Objects that carry their own shadow graph: beside each pointer is the id of the object that it
 * should lead to. Ids are never reused, so an object that was freed shows at the next look. */
#ifndef MAYFLY_TESTS_GRAPH_H
#define MAYFLY_TESTS_GRAPH_H

#include <mayfly.h>
#include <stdatomic.h>

struct edge {
    char *pointer; /* anywhere into the object, or NULL */
    uint64_t id;
};

enum fate { NO_FINALIZER, AWAITS_FINALIZER, FINALIZED };

struct object {
    uint64_t id;
    uint32_t count; /* of edges */
    uint32_t bytes;
    uint64_t value_id; /* of its value in the weak map, or 0 */
    uint32_t audit;    /* the last one that reached it */
    _Atomic enum fate fate;
    struct edge edges[];
};

/* Says what is wrong and how to repeat it, and aborts. Any thread may call it. */
__attribute__((format(printf, 1, 2), noreturn)) void fail(const char *format, ...);
void set_seed(uint64_t seed);

/* Of a random kind and size, and with no edges yet. The edge is empty if memory runs out. */
struct edge new_object(uint64_t *random);
struct edge new_object_like(const struct object *model);

/* The edge's object, or NULL if it has none. Fails if that is not the one in the shadow graph. */
struct object *follow(struct edge edge);
struct object *follow_even_if_finalized(struct edge edge);

bool is_graph_object(const void *object);

/* Counts and checks all that some edges reach. No other thread may be changing the graph. */
struct audit {
    uint32_t number;
    size_t reached, keys, finalizable;
    void (*visit)(struct audit *audit, struct object *object);
    struct object **stack;
    size_t depth, room;
};
struct audit audit_begin(void (*visit)(struct audit *audit, struct object *object));
/* For `visit`, which is called once for each object. */
void audit_meet(struct audit *audit, struct edge edge);
void audit_edges(struct audit *audit, const struct edge *edges, size_t count);
void audit_end(struct audit *audit);

#endif
